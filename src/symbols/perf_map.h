/*
 * The names in a /tmp/perf-PID.map, whose lines are "START SIZE NAME" in hexadecimal. A runtime
 * appends to it, or writes it anew. A line ends every earlier one that it overlaps. A jitdump
 * file is read in the same way, with a record for a line.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of more new text than this, only the end is read. */
#define MAX_PERF_MAP_READ (128 << 20)
#define MAX_CHANGED_RANGES 600

struct address_range {
	uint64_t start, end;
};

/* Sorted and apart. To fit, it may cover more than it has to. */
struct range_set {
	uint64_t count;
	struct address_range items[MAX_CHANGED_RANGES];
};

/* What one reading found. */
struct perf_map_changes {
	int64_t written_ns; /* wall-clock time of the last write */
	uint32_t is_first;
	/* All that the file said before is void, unless it is said again. */
	uint32_t is_rewritten;
	/* Lines of the present file were not read, or had to be forgotten. */
	uint32_t is_too_large;
	/* The last line has no newline, and would be taken if the file were at rest. */
	uint32_t awaits_rest;
	/* Of a line that had no newline and has gone on. Its code is the same, but its name is
	 * longer. */
	struct address_range continued;
	struct range_set added;
	/* Had a name, whose code has been replaced at some time since the last reading. */
	struct range_set reused;
	/* Had a name before the file was rewritten, which may never have been up to date. */
	struct range_set contradicted;
};

struct perf_map;

struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map);

enum perf_map_state {
	PERF_MAP_GROWING,
	/* Not written for a while, so a last line with no newline is taken to be finished. */
	PERF_MAP_AT_REST,
	/* What is in it now is another process's, and is skipped. */
	PERF_MAP_STALE,
};

/* Reads the lines that are new. */
void perf_map_read(struct perf_map *map, int fd, enum perf_map_state state,
		   struct perf_map_changes *changes);
/* The name of the code at `address`, or NULL. Sets `*start`. */
const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *start);

bool range_set_has(const struct range_set *set, uint64_t address);
