#include "scope/runtimes/state_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/root.h"

/* For ctbpf in a container: where the host's files are. */
#define HOST_ROOT_VARIABLE "CTBPF_HOST_ROOT"
#define MAX_FILE_SIZE (64 << 20)
#define MAX_USER_FILE_SIZE (4 << 20)
#define MAX_BYTES_OF_USER (32 << 20)
#define MAX_USER_ENTRIES 4096
#define RACE_ATTEMPTS 64
/* File times advance in ticks, so a second write this soon may leave them as they are. */
#define TIMESTAMP_GRAIN_NS (20 * NS_PER_MS)
/* How long a file may be half written. */
#define SETTLING_NS NS_PER_SECOND

struct file_version {
	uint64_t dev, ino, size, changed_ns;
};

struct entry {
	struct state_file file;
	struct file_version version; /* zeros if there is no file */
	uint64_t round;
	uint64_t parsed_ns;
};

/* With the owner, so that a user who points at root's file does not stand in for it. */
struct entry_key {
	uid_t owner;
	char path[PATH_MAX];
};

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* The clock can be set back. */
static bool are_within(uint64_t a_ns, uint64_t b_ns, uint64_t span_ns)
{
	return (a_ns > b_ns ? a_ns - b_ns : b_ns - a_ns) < span_ns;
}

/* Absolute links are the host's too. A mount or a rename anywhere can make the kernel give up. */
static int open_below(const char *host_root, const char *path, struct open_how how)
{
	cleanup_fd int root = open(host_root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = -1;

	how.resolve |= RESOLVE_IN_ROOT;
	for (int attempt = 0; root >= 0 && attempt < RACE_ATTEMPTS; attempt++) {
		fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

static int open_as_of(uid_t owner, const char *path, int flags)
{
	const char *host_root = secure_getenv(HOST_ROOT_VARIABLE);
	struct open_how how = { .flags = flags | O_CLOEXEC,
				.resolve = owner ? RESOLVE_NO_SYMLINKS : 0 };

	if (host_root && *host_root)
		return open_below(host_root, path, how);
	return owner ? syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how))
		     : open(path, how.flags);
}

static bool look_at(uid_t owner, const char *path, struct stat *status)
{
	if (!owner && !secure_getenv(HOST_ROOT_VARIABLE))
		return stat(path, status) == 0;

	cleanup_fd int handle = open_as_of(owner, path, O_PATH);

	return handle >= 0 && fstat(handle, status) == 0;
}

static void note_failure(struct state_files *files, const char *path)
{
	if (errno == EACCES && geteuid())
		state_trouble(files, "cannot read %s: %m; use sudo", path);
	else if (errno != ENOENT && errno != ENOTDIR)
		state_trouble(files, "cannot read %s: %m", path);
}

bool state_fail(struct state_file *file, const char *format, ...)
{
	struct error problem;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem.message, sizeof(problem.message), format, arguments);
	va_end(arguments);
	free(file->problem);
	file->problem = must_copy_string(problem.message);
	return false;
}

int state_open(struct state_file *file, const char *path)
{
	cleanup_fd int handle = open_as_of(file->owner, path, O_PATH);
	cleanup_fd int fd = handle < 0 ? -errno : reopen_regular(handle);
	struct stat status;

	if (fd < 0)
		state_fail(file, "cannot read %s: %s", path,
			   fd == -EBADFD ? "it is not a regular file" : strerror(-fd));
	else if (file->owner && (fstat(fd, &status) < 0 || status.st_uid != file->owner))
		state_fail(file, "cannot read %s: it does not belong to user %u", path,
			   file->owner);
	else
		return take_fd(&fd);
	return -1;
}

char *state_load_text(struct state_file *file, const char *path)
{
	cleanup_fd int fd = state_open(file, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return NULL;
	if (status.st_size > (file->owner ? MAX_USER_FILE_SIZE : MAX_FILE_SIZE)) {
		state_fail(file, "cannot read %s: it is too large", path);
		return NULL;
	}

	cleanup_free char *text = must(calloc(1, status.st_size + 1));

	if (read(fd, text, status.st_size) >= 0)
		return take_pointer(text);
	state_fail(file, "cannot read %s: %m", path);
	return NULL;
}

json_t *state_parse_json(const char *text)
{
	/* Go writes 64-bit limits that do not fit jansson's integers. */
	return text ? json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
}

json_t *state_load_json(struct state_file *file, const char *path)
{
	cleanup_free char *text = state_load_text(file, path);
	json_t *json = state_parse_json(text);

	if (text && !json)
		state_fail(file, "cannot read %s: it is not valid JSON", path);
	return json;
}

struct sighting *state_add_sighting(struct state_file *file, const char *runtime, const char *id)
{
	struct sighting *sighting = array_add(&file->sightings);

	sighting->container.id = must_copy_string(id);
	sighting->container.runtime = runtime;
	sighting->container.owner = file->owner;
	return sighting;
}

void state_file_release(struct state_file *file)
{
	array_for_each(sighting, &file->sightings) {
		container_release(&sighting->container);
		free(sighting->store);
		free(sighting->bundle);
		free(sighting->realm);
	}
	array_free(&file->sightings);
	free(take_pointer(file->problem));
}

/* While a file is half written, what it said before stands. */
static void parse_again(struct state_files *files, struct entry *entry, state_parser *parse,
			const struct stat *status)
{
	struct state_file fresh = { .path = entry->file.path, .owner = entry->file.owner };

	if (!parse(&fresh)) {
		state_fail(&entry->file, "%s", fresh.problem ?: "a state file cannot be read");
		state_file_release(&fresh);
		return;
	}
	free(take_pointer(fresh.problem));
	array_for_each(sighting, &fresh.sightings)
		sighting->written_ns = nanoseconds(status->st_mtim);
	files->has_changed |= fresh.sightings.count || entry->file.sightings.count;
	state_file_release(&entry->file);
	entry->file = fresh;
}

static void refresh(struct state_files *files, struct entry *entry, state_parser *parse,
		    const struct stat *status)
{
	struct file_version version = { status->st_dev, status->st_ino, status->st_size,
					nanoseconds(status->st_ctim) };
	uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
	bool is_settling = are_within(now_ns, version.changed_ns, SETTLING_NS);
	bool is_due = is_settling || !are_within(now_ns, entry->parsed_ns, SETTLING_NS);

	if (memcmp(&version, &entry->version, sizeof(version)) != 0 || entry->file.is_provisional ||
	    (entry->file.problem && is_due) ||
	    are_within(entry->parsed_ns, version.changed_ns, TIMESTAMP_GRAIN_NS)) {
		entry->version = version;
		entry->parsed_ns = now_ns;
		parse_again(files, entry, parse, status);
	}
	if (entry->file.problem && !is_settling)
		state_trouble(files, "%s", entry->file.problem);
}

static bool is_within_quota(struct state_files *files, uid_t owner, const struct stat *status)
{
	if (!owner || status->st_size > MAX_USER_FILE_SIZE)
		return true;

	uint64_t *bytes =
		table_find_or_add(&files->bytes_by_user, &owner, sizeof(owner), sizeof(*bytes));

	*bytes += status->st_size;
	if (*bytes > MAX_BYTES_OF_USER)
		state_trouble(
			files,
			"user %u has more than %d MiB of container state; the rest is ignored",
			owner, MAX_BYTES_OF_USER >> 20);
	return *bytes <= MAX_BYTES_OF_USER;
}

bool state_read(struct state_files *files, uid_t owner, state_parser *parse,
		const char *path_format, ...)
{
	struct entry_key key;
	struct stat status;
	va_list arguments;

	key.owner = owner;
	va_start(arguments, path_format);
	size_t length = vsnprintf(key.path, sizeof(key.path), path_format, arguments);
	va_end(arguments);
	if (length >= sizeof(key.path))
		return false;

	struct entry *entry = table_find_or_add(
		&files->entries, &key, offsetof(struct entry_key, path) + length, sizeof(*entry));

	if (entry->round == files->round)
		return entry->version.ino;
	entry->round = files->round;
	entry->file.path = (const char *)table_key(entry) + offsetof(struct entry_key, path);
	entry->file.owner = owner;

	bool exists = look_at(owner, key.path, &status);

	if (!exists)
		note_failure(files, key.path);
	if (!exists || !is_within_quota(files, owner, &status)) {
		files->has_changed |= entry->file.sightings.count > 0;
		state_file_release(&entry->file);
		entry->version = (struct file_version){};
		return false;
	}
	refresh(files, entry, parse, &status);
	array_for_each(sighting, &entry->file.sightings)
		*array_add(&files->sightings) = sighting;
	return true;
}

struct state_directory state_directory_open(struct state_files *files, uid_t owner,
					    const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	size_t length = vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	if (length >= sizeof(path))
		return (struct state_directory){};

	int fd = open_as_of(owner, path, O_RDONLY | O_DIRECTORY);

	if (fd < 0)
		note_failure(files, path);
	return (struct state_directory){ fd < 0 ? NULL : must(fdopendir(fd)),
					 owner ? MAX_USER_ENTRIES : SIZE_MAX };
}

const char *state_directory_next(struct state_directory *directory)
{
	for (struct dirent *entry; directory->stream && directory->entries_left &&
				   (entry = readdir(directory->stream));) {
		directory->entries_left--;
		if (*entry->d_name != '.')
			return entry->d_name;
	}
	return NULL;
}

void state_directory_close(struct state_directory *directory)
{
	closedir_at(&directory->stream);
}

void state_files_begin(struct state_files *files, struct error *trouble)
{
	files->round++;
	files->sightings.count = 0;
	files->has_changed = false;
	files->trouble = trouble;
	*trouble->message = '\0';

	const char *host_root = secure_getenv(HOST_ROOT_VARIABLE);

	if (host_root && *host_root && faccessat(AT_FDCWD, host_root, F_OK, AT_EACCESS) < 0)
		state_trouble(files, "cannot read %s, which " HOST_ROOT_VARIABLE " names: %m",
			      host_root);
}

void state_files_end(struct state_files *files)
{
	table_for_each(struct entry, entry, &files->entries) {
		if (entry->round == files->round)
			continue;
		files->has_changed |= entry->file.sightings.count > 0;
		state_file_release(&entry->file);
		table_remove(&files->entries, entry);
	}
	table_clear(&files->bytes_by_user);
}

void state_files_release(struct state_files *files)
{
	files->round++;
	state_files_end(files);
	array_free(&files->sightings);
}
