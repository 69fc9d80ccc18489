/* The file is a copy-on-write B+ tree of pages. A bucket is a value that holds another tree. */
#include "scope/runtimes/bolt.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define MAGIC 0xED0CDAEDU
#define VERSION 2
#define PAGE_BRANCH 1
#define PAGE_LEAF 2
#define VALUE_IS_BUCKET 1
#define MIN_PAGE_SIZE 512
#define MAX_PAGE_SIZE 65536
/* These bound a walk through a damaged file, whose pages may form a loop. */
#define MAX_BYTES_READ (8 << 20)
#define MAX_PAGES_READ 256
#define ATTEMPTS 8

struct page_header {
	uint64_t id;
	uint16_t flags, count;
	uint32_t further_pages;
};

struct bucket_header {
	uint64_t root_page; /* 0: its only page follows */
	uint64_t sequence;
};

struct meta {
	uint32_t magic, version, page_size, flags;
	struct bucket_header root;
	uint64_t free_list, page_count, transaction, checksum;
};

/* Offsets count from the element. */
union element {
	struct {
		uint32_t offset, key_size;
		uint64_t page;
	} branch;
	struct {
		uint32_t flags, offset, key_size, value_size;
	} leaf;
};

struct bytes {
	const char *start;
	size_t size;
};

struct item {
	struct bytes key, value;
	uint64_t page; /* in a branch */
	bool is_bucket;
};

struct walk {
	int fd;
	uint32_t page_size;
	size_t bytes_read;
	ARRAY(char *) pages;
};

static void walk_release(struct walk *walk)
{
	array_for_each(page, &walk->pages)
		free(*page);
	array_free(&walk->pages);
}

/* FNV-1a. */
static uint64_t checksum(const struct meta *meta)
{
	uint64_t hash = 0xCBF29CE484222325;

	for (size_t i = 0; i < offsetof(struct meta, checksum); i++)
		hash = (hash ^ ((const uint8_t *)meta)[i]) * 0x100000001B3;
	return hash;
}

static bool read_meta(int fd, off_t page_offset, struct meta *meta)
{
	return pread(fd, meta, sizeof(*meta), page_offset + sizeof(struct page_header)) ==
		       sizeof(*meta) &&
	       meta->magic == MAGIC && meta->version == VERSION &&
	       meta->checksum == checksum(meta) && meta->page_size >= MIN_PAGE_SIZE &&
	       meta->page_size <= MAX_PAGE_SIZE;
}

/* Commits take turns in the first two pages. */
static bool read_newest_meta(int fd, struct meta *meta)
{
	bool has_first = read_meta(fd, 0, meta);
	struct meta second;

	if (!read_meta(fd, has_first ? meta->page_size : (off_t)getpagesize(), &second))
		return has_first;
	if (!has_first || second.transaction > meta->transaction)
		*meta = second;
	return true;
}

static struct bytes read_page(struct walk *walk, uint64_t id)
{
	struct page_header header;

	if (id > UINT32_MAX || walk->pages.count == MAX_PAGES_READ ||
	    pread(walk->fd, &header, sizeof(header), id * walk->page_size) != sizeof(header) ||
	    header.id != id)
		return (struct bytes){};

	size_t size = (header.further_pages + (size_t)1) * walk->page_size;

	walk->bytes_read += size;
	if (walk->bytes_read > MAX_BYTES_READ)
		return (struct bytes){};

	char *page = *array_add(&walk->pages) = must(malloc(size));
	ssize_t length = pread(walk->fd, page, size, id * walk->page_size);

	return (struct bytes){ page, MAX(length, 0) };
}

static bool take(struct bytes from, size_t offset, void *to, size_t size)
{
	return from.start && offset + size <= from.size && memcpy(to, from.start + offset, size);
}

/* False past the last one. */
static bool read_item(struct bytes page, size_t index, struct item *item)
{
	size_t at = sizeof(struct page_header) + index * sizeof(union element);
	struct page_header header;
	union element element;

	if (!take(page, 0, &header, sizeof(header)) || index >= header.count ||
	    !take(page, at, &element, sizeof(element)))
		return false;
	if (header.flags == PAGE_BRANCH && element.branch.page) {
		at += element.branch.offset;
		*item = (struct item){ .key.size = element.branch.key_size,
				       .page = element.branch.page };
	} else if (header.flags == PAGE_LEAF) {
		at += element.leaf.offset;
		*item = (struct item){ .key.size = element.leaf.key_size,
				       .value.size = element.leaf.value_size,
				       .is_bucket = element.leaf.flags & VALUE_IS_BUCKET };
	} else {
		return false;
	}
	if (at + item->key.size + item->value.size > page.size)
		return false;
	item->key.start = page.start + at;
	item->value.start = item->key.start + item->key.size;
	return true;
}

static int compare_key(struct bytes key, const char *name)
{
	return memcmp(key.start, name, MIN(key.size, strlen(name)))
		       ?: compare_numbers(key.size, strlen(name));
}

static struct bytes open_bucket(struct walk *walk, struct bytes value)
{
	struct bucket_header header;

	if (!take(value, 0, &header, sizeof(header)))
		return (struct bytes){};
	return header.root_page ? read_page(walk, header.root_page)
				: (struct bytes){ value.start + sizeof(header),
						  value.size - sizeof(header) };
}

/* A branch has the first key of each page below it. */
static struct bytes find_bucket(struct walk *walk, struct bytes page, const char *name)
{
	while (page.start) {
		struct item item, last = {};

		for (size_t i = 0; read_item(page, i, &item) && compare_key(item.key, name) <= 0;
		     i++)
			last = item;
		if (last.is_bucket && compare_key(last.key, name) == 0)
			return open_bucket(walk, last.value);
		page = last.page ? read_page(walk, last.page) : (struct bytes){};
	}
	return page;
}

static json_t *collect_values(struct walk *walk, struct bytes root)
{
	ARRAY(struct bytes) waiting = {};
	json_t *values = json_object();
	size_t bytes_taken = 0;
	struct item item;

	*array_add(&waiting) = root;
	for (size_t next = 0; next < waiting.count; next++) {
		for (size_t i = 0; read_item(waiting.items[next], i, &item); i++) {
			bytes_taken += sizeof(union element) + item.key.size + item.value.size;
			if (bytes_taken > MAX_BYTES_READ)
				break;
			if (item.page)
				*array_add(&waiting) = read_page(walk, item.page);
			else if (!item.is_bucket)
				json_object_setn_new(
					values, item.key.start, item.key.size,
					json_stringn(item.value.start, item.value.size));
		}
	}
	array_free(&waiting);
	return values;
}

static json_t *read_at_commit(int fd, const struct meta *meta, const char *const *path)
{
	cleanup(walk_release) struct walk walk = { .fd = fd, .page_size = meta->page_size };
	struct bytes bucket = read_page(&walk, meta->root.root_page);

	for (; *path; path++)
		bucket = find_bucket(&walk, bucket, *path);
	return bucket.start ? collect_values(&walk, bucket) : NULL;
}

json_t *bolt_read_bucket(int fd, const char *const *path)
{
	struct meta before, after;

	for (int attempt = 0; attempt < ATTEMPTS && read_newest_meta(fd, &before); attempt++) {
		json_t *values = read_at_commit(fd, &before, path);

		/* The pages of a commit are not used again until the next one is made. */
		if (read_newest_meta(fd, &after) && after.transaction == before.transaction)
			return values;
		json_decref(values);
	}
	return NULL;
}
