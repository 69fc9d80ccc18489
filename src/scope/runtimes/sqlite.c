/* A table is a B-tree of pages. The end of a long row is in a chain of overflow pages. */
#include "scope/runtimes/sqlite.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define MAGIC "SQLite format 3"
#define FILE_HEADER_SIZE 100
#define MIN_PAGE_SIZE 512
#define PAGE_BRANCH 5
#define PAGE_LEAF 13
#define BRANCH_HEADER_SIZE 12
#define LEAF_HEADER_SIZE 8
#define LINK_SIZE 4
/* The table of tables. */
#define SCHEMA_PAGE 1
#define SCHEMA_NAME_COLUMN 1
#define SCHEMA_ROOT_COLUMN 3
/* These bound a walk through a damaged file, whose pages may form a loop. */
#define MAX_PAGES 8192
#define MAX_BYTES_READ (32 << 20)
#define MAX_ROW_SIZE (4 << 20)
#define ATTEMPTS 8

/* Reading past the end gives zeros. */
struct bytes {
	const uint8_t *start;
	size_t size;
};

struct search {
	int fd;
	size_t page_size, usable_size;
	unsigned int key_column;
	const char *key;
	ARRAY(uint8_t) row;
};

static struct bytes after(struct bytes bytes, uint64_t count)
{
	count = MIN(count, bytes.size);
	return (struct bytes){ bytes.start + count, bytes.size - count };
}

static uint64_t number_at(struct bytes bytes, size_t offset, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | (offset + i < bytes.size ? bytes.start[offset + i] : 0);
	return number;
}

static uint64_t take_varint(struct bytes *bytes)
{
	uint64_t number = 0;

	for (int length = 1;; length++) {
		uint64_t byte = number_at(*bytes, 0, 1);

		*bytes = after(*bytes, 1);
		if (length == 9)
			return number << 8 | byte;
		number = number << 7 | (byte & 0x7F);
		if (byte < 0x80)
			return number;
	}
}

/* A row starts with the type of each column, which gives its size. Empty if it is cut short. */
static struct bytes column_of(struct bytes row, unsigned int column)
{
	static const uint8_t fixed_sizes[12] = { 0, 1, 2, 3, 4, 6, 8, 8 };
	struct bytes types = row;
	struct bytes values = after(row, take_varint(&types));

	for (;; column--) {
		uint64_t type = take_varint(&types);
		uint64_t size = type < COUNT_OF(fixed_sizes) ? fixed_sizes[type]
							     : (type - COUNT_OF(fixed_sizes)) / 2;

		if (!column)
			return (struct bytes){ values.start, size <= values.size ? size : 0 };
		values = after(values, size);
	}
}

static bool read_page(const struct search *search, uint64_t number, uint8_t *page)
{
	return number && pread(search->fd, page, search->page_size,
			       (number - 1) * search->page_size) == (ssize_t)search->page_size;
}

/* How much of a row is in its leaf, by the format's rule. */
static size_t local_size(size_t usable_size, size_t row_size)
{
	size_t most = usable_size - 35, least = (usable_size - 12) * 32 / 255 - 23;

	if (row_size <= most)
		return row_size;

	size_t size = least + (row_size - least) % (usable_size - LINK_SIZE);

	return size <= most ? size : least;
}

static bool gather_row(struct search *search, struct bytes local, uint64_t next, size_t row_size)
{
	cleanup_free uint8_t *page = must(malloc(search->page_size));

	search->row.count = 0;
	memcpy(array_extend(&search->row, local.size), local.start, local.size);
	while (search->row.count < row_size && read_page(search, next, page)) {
		size_t size = MIN(search->usable_size - LINK_SIZE, row_size - search->row.count);

		memcpy(array_extend(&search->row, size), page + LINK_SIZE, size);
		next = number_at((struct bytes){ page, LINK_SIZE }, 0, LINK_SIZE);
	}
	return search->row.count == row_size;
}

/* 1 if the cell has the row, 0 if it has another, and -1 if the row is damaged. */
static int try_cell(struct search *search, struct bytes cell)
{
	uint64_t row_size = take_varint(&cell);

	take_varint(&cell); /* its number */

	struct bytes local = { cell.start,
			       MIN(cell.size, local_size(search->usable_size, row_size)) };
	struct bytes key = column_of(local, search->key_column);

	if (!key.size || key.size != strlen(search->key) ||
	    memcmp(key.start, search->key, key.size) != 0)
		return 0;
	if (MAX(row_size, local.size) > MAX_ROW_SIZE ||
	    !gather_row(search, local, number_at(cell, local.size, LINK_SIZE), row_size))
		return -1;
	return 1;
}

/* Gives a column of the row whose `key_column` is `key`, until the next search. */
static struct bytes find(struct search *search, uint64_t root, unsigned int column)
{
	size_t max_pages = MIN(MAX_PAGES, MAX_BYTES_READ / search->page_size), count = 1;
	cleanup_free uint32_t *waiting = must(calloc(max_pages, sizeof(*waiting)));
	cleanup_free uint8_t *buffer = must(malloc(search->page_size));
	const struct bytes page = { buffer, search->usable_size };
	int result = 0;

	waiting[0] = root;
	for (size_t next = 0; !result && next < count && read_page(search, waiting[next], buffer);
	     next++) {
		struct bytes header =
			after(page, waiting[next] == SCHEMA_PAGE ? FILE_HEADER_SIZE : 0);
		uint64_t kind = number_at(header, 0, 1);
		size_t cells = MIN(number_at(header, 3, 2), page.size / 2);

		for (size_t i = 0; kind == PAGE_LEAF && !result && i < cells; i++)
			result = try_cell(
				search,
				after(page, number_at(header, LEAF_HEADER_SIZE + 2 * i, 2)));
		/* The link after the last cell is in the header. */
		for (size_t i = 0; kind == PAGE_BRANCH && i <= cells && count < max_pages; i++)
			waiting[count++] =
				i < cells ? number_at(page,
						      number_at(header, BRANCH_HEADER_SIZE + 2 * i,
								2),
						      LINK_SIZE)
					  : number_at(header, LEAF_HEADER_SIZE, LINK_SIZE);
	}
	if (result <= 0)
		return (struct bytes){};
	return column_of((struct bytes){ search->row.items, search->row.count }, column);
}

static char *read_once(int fd, struct bytes header, const char *table, const char *key,
		       unsigned int column)
{
	/* 65,536 is written as 1. */
	size_t page_size = number_at(header, 16, 1) << 8 | (number_at(header, 17, 1) & 1) << 16;
	struct search search = { .fd = fd,
				 .page_size = page_size,
				 .usable_size = page_size - number_at(header, 20, 1),
				 .key_column = SCHEMA_NAME_COLUMN,
				 .key = table };

	if (page_size < MIN_PAGE_SIZE)
		return NULL;

	struct bytes root = find(&search, SCHEMA_PAGE, SCHEMA_ROOT_COLUMN);

	search.key_column = 0;
	search.key = key;

	struct bytes value = find(&search, number_at(root, 0, root.size), column);
	char *text = value.size ? must(strndup((const char *)value.start, value.size)) : NULL;

	array_free(&search.row);
	return text;
}

static bool read_header(int fd, uint8_t *header)
{
	return pread(fd, header, FILE_HEADER_SIZE, 0) == FILE_HEADER_SIZE &&
	       memcmp(header, MAGIC, sizeof(MAGIC)) == 0;
}

char *sqlite_read_text(int fd, const char *table, const char *key, unsigned int column)
{
	uint8_t first[FILE_HEADER_SIZE], last[FILE_HEADER_SIZE];

	for (int attempt = 0; attempt < ATTEMPTS && read_header(fd, first); attempt++) {
		char *text =
			read_once(fd, (struct bytes){ first, sizeof(first) }, table, key, column);

		/* The header counts commits. */
		if (read_header(fd, last) && memcmp(first, last, sizeof(first)) == 0)
			return text;
		free(text);
	}
	return NULL;
}
