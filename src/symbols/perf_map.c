#include "symbols/perf_map.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/parse.h"
#include "symbols/demangle.h"
#include "symbols/jit_dump.h"
#include "symbols/stamp.h"

/* Of a longer line, the rest is skipped. */
#define BLOCK_SIZE 65536
#define MAX_MEMORY (256 << 20)
/* A node of the tree, and what malloc() adds. */
#define ENTRY_OVERHEAD 64
/* A buffered writer stops after a multiple of this, wherever in a line that is. */
#define WRITE_BUFFER_SIZE 4096

struct map_entry {
	struct address_range range;
	uint64_t edition;
	bool is_open; /* its line had no newline, and may go on */
	char name[];
};

typedef ARRAY(struct address_range) range_list;

struct perf_map {
	void *entries; /* a tsearch() tree; no two overlap */
	size_t memory;
	/* Goes up when the file is rewritten. Older entries stay, to be contradicted. */
	uint64_t edition;

	uint64_t ino;
	off_t position;
	bool is_inside_line;
	bool is_too_large;
	/* Past the position if a last line with no newline was used, which a rewrite may take away.
	 */
	off_t used_until;
	uint32_t crc_of_used;

	range_list added, reused, contradicted;
	struct address_range continued;
};

struct perf_map *perf_map_new(void)
{
	return must_new(struct perf_map);
}

void perf_map_free(struct perf_map *map)
{
	if (map)
		tdestroy(map->entries, free);
	free(map);
}

/* Ranges that overlap are equal. */
static int compare_places(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return (a->start >= b->end) - (b->start >= a->end);
}

static struct map_entry *find_overlap(const struct perf_map *map, struct address_range range)
{
	struct map_entry **node = tfind(&range, &map->entries, compare_places);

	return node ? *node : NULL;
}

static size_t memory_for(const char *name)
{
	return sizeof(struct map_entry) + strlen(name) + ENTRY_OVERHEAD;
}

static void forget_all(struct perf_map *map)
{
	tdestroy(take_pointer(map->entries), free);
	map->memory = 0;
	map->is_too_large = true;
	*array_add(&map->reused) = (struct address_range){ 0, UINT64_MAX };
}

static void add_entry(struct perf_map *map, struct address_range range, const char *name,
		      bool is_open)
{
	struct map_entry *entry;

	*array_add(&map->added) = range;
	while ((entry = find_overlap(map, range))) {
		range_list *ended =
			entry->edition == map->edition ? &map->reused : &map->contradicted;

		if (memcmp(&entry->range, &range, sizeof(range)) == 0 &&
		    strcmp(entry->name, name) == 0) {
			entry->edition = map->edition;
			entry->is_open = is_open;
			return;
		}
		if (entry->is_open && entry->edition == map->edition &&
		    entry->range.start == range.start)
			map->continued = range;
		else
			*array_add(ended) = entry->range;
		map->memory -= memory_for(entry->name);
		tdelete(entry, &map->entries, compare_places);
		free(entry);
	}
	if (map->memory > MAX_MEMORY)
		forget_all(map);
	entry = must(malloc(sizeof(*entry) + strlen(name) + 1));
	*entry = (struct map_entry){ range, map->edition, is_open };
	memcpy(entry->name, name, strlen(name) + 1);
	map->memory += memory_for(name);
	must(tsearch(entry, &map->entries, compare_places));
}

static bool parse_number(char **text, uint64_t *number)
{
	*text += strspn(*text, " \t");
	/* strtoull() would take a sign. */
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, text, 16);
	return !errno && (!**text || isspace((unsigned char)**text));
}

/* Returns what follows the range, or NULL. */
static char *parse_range(char *line, struct address_range *range)
{
	uint64_t size;

	if (after_prefix(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	if (!parse_number(&line, &range->start) || !parse_number(&line, &size))
		return NULL;
	range->end = range->start + size;
	return range->end > range->start ? line : NULL;
}

static const char *parse_name(char *text)
{
	char *name = trim(text);

	name[strnlen(name, MAX_NAME_LENGTH)] = '\0';
	return name;
}

static void parse_line(struct perf_map *map, char *line)
{
	struct address_range range;
	char *rest = parse_range(line, &range);

	/* With no name it still says that the code before it is gone. */
	if (rest)
		add_entry(map, range, parse_name(rest), false);
}

/* The position stays before it, so it is read again. Returns whether its name awaits a rest. */
static bool read_open_line(struct perf_map *map, int fd, char *block, bool is_at_rest)
{
	ssize_t size = map->is_inside_line ? 0 : pread(fd, block, BLOCK_SIZE - 1, map->position);
	struct address_range range;

	if (size <= 0 || memchr(block, '\n', size))
		return false;
	block[size] = '\0';

	char *rest = parse_range(block, &range);
	bool may_be_finished = (map->position + size) % WRITE_BUFFER_SIZE != 0;

	/* If nothing follows the size, even that may be cut. */
	if (!rest || !*rest)
		return false;
	map->used_until += size;
	add_entry(map, range, is_at_rest && may_be_finished ? parse_name(rest) : "", true);
	return may_be_finished && !is_at_rest;
}

/* Returns false at the end, where half a line is left for the next time. */
static bool read_block(struct perf_map *map, int fd, char *block)
{
	ssize_t size = pread(fd, block, BLOCK_SIZE, map->position);
	char *line = block;

	if (size <= 0)
		return false;
	for (char *end; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
		*end = '\0';
		if (!map->is_inside_line)
			parse_line(map, line);
		map->is_inside_line = false;
	}
	if (line == block && size == BLOCK_SIZE) {
		block[size - 1] = '\0';
		if (!map->is_inside_line)
			parse_line(map, block);
		map->is_inside_line = true;
		line += size;
	}
	map->position += line - block;
	return size == BLOCK_SIZE;
}

static uint32_t crc_of_used(const struct perf_map *map, int fd, char *block)
{
	off_t start = MAX(map->used_until - BLOCK_SIZE, 0);
	ssize_t size = pread(fd, block, map->used_until - start, start);

	return crc32(0, (unsigned char *)block, MAX(size, 0));
}

static int compare_starts(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return compare_numbers(a->start, b->start);
}

static void join_ranges(range_list *list, uint64_t max_gap)
{
	size_t kept = 0;

	array_for_each(range, list) {
		struct address_range *last = kept ? &list->items[kept - 1] : NULL;

		if (last && (range->start <= last->end || range->start - last->end <= max_gap))
			last->end = MAX(last->end, range->end);
		else
			list->items[kept++] = *range;
	}
	list->count = kept;
}

static void move_to_set(range_list *list, struct range_set *set)
{
	array_sort(list, compare_starts);
	join_ranges(list, 0);
	for (uint64_t gap = 16; list->count > MAX_CHANGED_RANGES; gap *= 2)
		join_ranges(list, gap);
	set->count = 0;
	array_for_each(range, list)
		set->items[set->count++] = *range;
	array_free(list);
}

/* Returns whether the last one awaits a rest. */
static bool read_lines(struct perf_map *map, int fd, off_t size, char *block,
		       enum perf_map_state state)
{
	if (size - map->position > MAX_PERF_MAP_READ) {
		/* What is skipped may have ended any entry. */
		forget_all(map);
		map->position = size - MAX_PERF_MAP_READ;
		map->is_inside_line = true;
	}
	while (map->position < size && read_block(map, fd, block))
		;
	map->used_until = map->position;
	return read_open_line(map, fd, block, state == PERF_MAP_AT_REST);
}

static void add_dumped(void *map, struct address_range range, const char *name)
{
	add_entry(map, range, name, false);
}

static void read_dump(struct perf_map *map, int fd, off_t size)
{
	if (!jit_dump_read(fd, &map->position, size, map, add_dumped, map))
		forget_all(map);
	map->used_until = map->position;
}

void perf_map_read(struct perf_map *map, int fd, enum perf_map_state state,
		   struct perf_map_changes *changes)
{
	cleanup_free char *block = must(malloc(BLOCK_SIZE));
	struct file_stamp stamp;

	memset(changes, 0, sizeof(*changes));
	if (stamp_read(fd, &stamp) < 0)
		return;

	off_t size = stamp.size;

	changes->is_first = !map->edition;
	if (changes->is_first || stamp.ino != map->ino || size < map->used_until ||
	    crc_of_used(map, fd, block) != map->crc_of_used) {
		changes->is_rewritten = !changes->is_first;
		map->edition++;
		map->ino = stamp.ino;
		map->position = 0;
		map->is_inside_line = false;
		map->is_too_large = false;
	}
	if (state == PERF_MAP_STALE)
		map->position = size;
	if (jit_dump_is_one(fd))
		read_dump(map, fd, size);
	else
		changes->awaits_rest = read_lines(map, fd, size, block, state);
	changes->is_too_large = map->is_too_large;
	map->crc_of_used = crc_of_used(map, fd, block);
	/* Again, since lines that came meanwhile were read too. */
	stamp_read(fd, &stamp);
	changes->written_ns = stamp.changed_ns;
	changes->continued = map->continued;
	map->continued = (struct address_range){};
	move_to_set(&map->added, &changes->added);
	move_to_set(&map->reused, &changes->reused);
	move_to_set(&map->contradicted, &changes->contradicted);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *start)
{
	const struct map_entry *entry =
		address == UINT64_MAX
			? NULL
			: find_overlap(map, (struct address_range){ address, address + 1 });

	if (!entry || entry->edition != map->edition || !*entry->name)
		return NULL;
	*start = entry->range.start;
	return entry->name;
}

bool range_set_has(const struct range_set *set, uint64_t address)
{
	size_t count = array_count_up_to(set, start, address);

	return count && address < set->items[count - 1].end;
}
