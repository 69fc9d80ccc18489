#include "symbols/store.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/ending.h"
#include "base/file.h"
#include "base/parse.h"

#define HEX_DIGITS "0123456789abcdef"
#define PARTIAL_PREFIX "partial-"
#define ORIGIN_SUFFIX ".origin"

const char *const shelf_names[SHELF_COUNT] = {
	[SHELF_SAMPLED] = "sampled", [SHELF_ADDED] = "added"
};

/* Nothing else is ever opened or removed, whatever folder the user has named. */
static bool parse_name(const char *name, struct store_entry *entry)
{
	size_t length = strspn(name, HEX_DIGITS);
	const char *digest = name + length + 1;

	if (length >= BUILD_ID_TEXT_SIZE || name[length] != '-' ||
	    strspn(digest, HEX_DIGITS) != DIGEST_TEXT_LENGTH || digest[DIGEST_TEXT_LENGTH])
		return false;
	*(char *)mempcpy(entry->build_id, name, length) = '\0';
	memcpy(entry->digest, digest, sizeof(entry->digest));
	return true;
}

static char *path_of(const char *store, enum shelf shelf, const char *name)
{
	return must_format("%s/%s/%s", store, shelf_names[shelf], name);
}

int store_create(const char *store)
{
	for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
		cleanup_free char *path = path_of(store, shelf, "");
		int result = make_folders_above(path);

		if (result < 0)
			return result;
		if (eaccess(path, W_OK) < 0)
			return -errno;
	}
	return 0;
}

char *store_find(const char *store, const char *name)
{
	struct store_entry entry;

	for (enum shelf shelf = SHELF_COUNT; parse_name(name, &entry) && shelf-- > 0;) {
		cleanup_free char *path = path_of(store, shelf, name);

		if (eaccess(path, R_OK) == 0) {
			cleanup_free char *origin = must_format("%s" ORIGIN_SUFFIX, path);

			/* Not the file itself: whoever is reading that would take it for changed.
			 */
			utimensat(AT_FDCWD, origin, NULL, 0);
			return take_pointer(path);
		}
	}
	return NULL;
}

/* Reads `size` bytes for their name, and writes them to `copy` unless that is -1. */
static int read_through(const struct store_addition *addition, off_t size, int copy,
			char name[STORE_NAME_SIZE])
{
	uint8_t block[1 << 16], digest[SHA256_DIGEST_SIZE];
	char text[DIGEST_TEXT_LENGTH + 1] = "";
	struct sha256_ctx hash;

	sha256_init(&hash);
	for (off_t at = 0; at < size;) {
		ssize_t count =
			pread(addition->fd, block, MIN((off_t)sizeof(block), size - at), at);
		int result = count < 0	? -errno
			     : !count	? -ESTALE
			     : copy < 0 ? 0
					: write_all(copy, block, count);

		if (result < 0)
			return result;
		sha256_update(&hash, count, block);
		at += count;
	}
	sha256_digest(&hash, sizeof(digest), digest);
	base16_encode_update(text, sizeof(digest), digest);
	snprintf(name, STORE_NAME_SIZE, "%s-%s", addition->build_id, text);
	return 0;
}

static int lock(const char *store, int operation)
{
	cleanup_fd int fd = file_open(O_RDONLY | O_DIRECTORY, "%s", store);

	return fd < 0 || flock(fd, operation) < 0 ? -errno : take_fd(&fd);
}

/* Its lock tells store_prune() that its writer is alive. */
static int create_partial(const char *store, char *pattern)
{
	cleanup_fd int no_pruning = lock(store, LOCK_SH);
	cleanup_fd int fd = no_pruning < 0 ? -1 : mkostemp(pattern, O_CLOEXEC);

	return fd < 0 || flock(fd, LOCK_EX) < 0 ? -errno : take_fd(&fd);
}

static void write_origin(const char *path, const char *origin)
{
	cleanup_fd int fd = file_open(O_WRONLY | O_CREAT | O_EXCL, "%s" ORIGIN_SUFFIX, path);

	write_all(fd, origin, strlen(origin));
}

static void remove_origin(const char *path)
{
	cleanup_free char *origin = must_format("%s" ORIGIN_SUFFIX, path);

	unlink(origin);
}

/* Some file systems give no size. */
static bool has_room(const char *store, uint64_t size)
{
	struct statvfs disk;

	return statvfs(store, &disk) < 0 || !disk.f_blocks || size <= disk.f_bavail * disk.f_frsize;
}

static int copy_in(const char *store, const struct store_addition *addition, off_t size,
		   const char *name)
{
	cleanup_free char *partial = path_of(store, addition->shelf, PARTIAL_PREFIX "XXXXXX");
	cleanup_free char *path = path_of(store, addition->shelf, name);
	cleanup_fd int copy = create_partial(store, partial);
	char copied_name[STORE_NAME_SIZE];

	if (copy < 0)
		return copy;
	ending_removes(partial);

	int result = read_through(addition, size, copy, copied_name);

	if (result == 0 && strcmp(name, copied_name) != 0)
		result = -ESTALE;
	if (result == 0 && (fsync(copy) < 0 || rename(partial, path) < 0))
		result = -errno;
	if (result < 0)
		unlink(partial);
	else
		write_origin(path, addition->origin);
	ending_removes(NULL);
	return result;
}

int store_add(const char *store, const struct store_addition *addition, char name[STORE_NAME_SIZE])
{
	struct stat status;

	if (fstat(addition->fd, &status) < 0)
		return -errno;
	/* Or one container could empty the store. */
	if (addition->shelf == SHELF_SAMPLED && (uint64_t)status.st_size > addition->store_size / 4)
		return -EFBIG;

	int result = store_create(store) ?: read_through(addition, status.st_size, -1, name);

	if (result < 0)
		return result;

	cleanup_free char *found = store_find(store, name);
	cleanup_free char *path = path_of(store, addition->shelf, name);

	if (found && addition->shelf == SHELF_ADDED && strcmp(found, path) != 0) {
		remove_origin(found);
		/* If it has just been pruned, it is copied after all. */
		if (rename(found, path) < 0)
			free(take_pointer(found));
		else
			write_origin(path, addition->origin);
	}
	if (found)
		return 0;
	/* A copy that filled the disk, if only for a moment, could end a recording beside it. */
	if (addition->shelf == SHELF_SAMPLED && !has_room(store, status.st_size))
		return -ENOSPC;
	return copy_in(store, addition, status.st_size, name)
		       ?: store_prune(store, &(struct pruning){ .max_size = addition->store_size,
								.spares_added = true });
}

int store_read_shelf(const char *store, enum shelf shelf, store_list *list)
{
	cleanup_free char *path = path_of(store, shelf, "");
	cleanup_dir DIR *directory = opendir(path);

	if (!directory)
		return errno == ENOENT ? 0 : -errno;
	for (const struct dirent *file; (file = readdir(directory));) {
		struct store_entry entry = { .shelf = shelf };
		struct stat status;

		if (!parse_name(file->d_name, &entry) ||
		    fstatat(dirfd(directory), file->d_name, &status, 0) < 0)
			continue;
		entry.path = path_of(store, shelf, file->d_name);
		entry.size = status.st_size;
		cleanup_free char *origin = must_format("%s" ORIGIN_SUFFIX, entry.path);

		entry.used = status.st_mtim;
		if (stat(origin, &status) == 0)
			entry.used = status.st_mtim;
		*array_add(list) = entry;
	}
	return 0;
}

char *store_read_origin(const struct store_entry *entry)
{
	return file_read("%s" ORIGIN_SUFFIX, entry->path);
}

void store_list_release(store_list *list)
{
	array_for_each(entry, list)
		free(entry->path);
	array_free(list);
}

static void remove_abandoned(const char *store, enum shelf shelf)
{
	cleanup_free char *path = path_of(store, shelf, "");
	cleanup_dir DIR *directory = opendir(path);

	for (const struct dirent *file; directory && (file = readdir(directory));) {
		if (!after_prefix(file->d_name, PARTIAL_PREFIX))
			continue;

		cleanup_fd int fd =
			openat(dirfd(directory), file->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		if (flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlinkat(dirfd(directory), file->d_name, 0);
	}
}

static int compare_by_worth(const void *left, const void *right)
{
	const struct store_entry *a = left, *b = right;

	return compare_numbers(a->shelf, b->shelf) ?: compare_numbers(a->used.tv_sec, b->used.tv_sec) ?: compare_numbers(a->used.tv_nsec, b->used.tv_nsec);
}

int store_prune(const char *store, struct pruning *pruning)
{
	cleanup_fd int alone = lock(store, LOCK_EX);
	cleanup(store_list_release) store_list list = {};

	if (alone < 0)
		return alone == -ENOENT ? 0 : alone;
	for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
		int result = shelf == SHELF_ADDED && pruning->spares_added
				     ? 0
				     : store_read_shelf(store, shelf, &list);

		if (result < 0)
			return result;
		remove_abandoned(store, shelf);
	}
	array_sort(&list, compare_by_worth);
	array_for_each(entry, &list)
		pruning->left_size += entry->size;
	array_for_each(entry, &list) {
		if (pruning->left_size <= pruning->max_size)
			break;
		remove_origin(entry->path);
		if (unlink(entry->path) < 0 && errno != ENOENT)
			return -errno;
		pruning->left_size -= entry->size;
		pruning->removed_size += entry->size;
		pruning->removed_count++;
	}
	return 0;
}
