/* A perf map or jitdump file that changes. A form feed appends what follows; a \v rewrites. */
#include <sys/mman.h>

#include "symbols/demangle.h"
#include "symbols/perf_map.h"
#include "tests/fuzz/fuzz.h"

#define MAX_READINGS 8

static void check_set(const struct range_set *set)
{
	assert(set->count <= MAX_CHANGED_RANGES);
	for (size_t i = 0; i < set->count; i++) {
		assert(set->items[i].start < set->items[i].end);
		assert(i == 0 || set->items[i - 1].end <= set->items[i].start);
	}
}

/* A name never outlives its line. */
static void check_name(const struct perf_map *map, uint64_t address, const char *text, size_t size)
{
	uint64_t start;
	const char *name = perf_map_find(map, address, &start);

	if (!name)
		return;
	assert(start <= address && *name && strlen(name) <= MAX_NAME_LENGTH);
	assert(memmem(text, size, name, strlen(name)));
	/* A jitdump file has no lines, and its names may hold any byte. */
	assert(!strchr(name, '\n') || strncmp(text, "DTiJ", 4) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_fd int fd = memfd_create("map", MFD_CLOEXEC);
	cleanup_free char *text = must(malloc(size + 1));
	struct perf_map *map = perf_map_new();
	struct perf_map_changes changes;
	struct range_set earlier = {};
	size_t length = 0;

	for (size_t at = 0, readings = 0; at < size && readings < MAX_READINGS; readings++) {
		while (at < size && data[at] != '\f' && data[at] != '\v')
			text[length++] = data[at++];

		bool is_written = pwrite(fd, text, length, 0) == (ssize_t)length &&
				  ftruncate(fd, length) == 0;

		assert(is_written);
		perf_map_read(map, fd, length % 2 ? PERF_MAP_AT_REST : PERF_MAP_GROWING, &changes);
		check_set(&changes.added);
		check_set(&changes.reused);
		check_set(&changes.contradicted);
		for (size_t i = 0; i < changes.added.count; i++)
			check_name(map, changes.added.items[i].end - 1, text, length);
		for (size_t i = 0; i < earlier.count; i++)
			check_name(map, earlier.items[i].start, text, length);
		earlier = changes.added;
		if (at < size && data[at++] == '\v')
			length = 0;
	}
	perf_map_free(map);
	return 0;
}
