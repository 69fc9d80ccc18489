/*
 * The perf map or the jitdump file of one process, as the worker has read it. A map has no times.
 * All that is known is that a line was written between two readings, so samples from then get no
 * name if the line put new code in the place of old.
 */
#pragma once

#include "base/clock.h"
#include "stacks/code_files.h"
#include "symbols/perf_map.h"

/* Code that has just run is taken to stay this long, unless the map says otherwise. */
#define JIT_CODE_LIFE_NS (500 * NS_PER_MS)

struct jit_doubt {
	uint64_t until_ns;
	struct range_set ranges;
};

struct jit_map {
	struct code_files *files;
	const struct process *process;
	uint32_t number; /* in the worker */
	bool is_dump;
	struct credentials credentials;
	/* Wall-clock time. A file from before it was written by another program. */
	int64_t started_ns;
	int64_t first_seen_ns; /* see proc_first_seen_ns() */
	uint64_t own_ino;      /* of a file that was found to be this process's */

	/* Why there are no names, as a negative errno. */
	int failure;
	bool has_given_up;
	bool is_too_large, awaits_rest; /* as in its last `perf_map_changes` */
	struct file_stamp stamp;
	uint64_t read_ns;
	uint64_t written_ns;
	ARRAY(struct jit_doubt) doubts;
};

/* `time_ns` is that of a sample of the process. */
void jit_map_init(struct jit_map *map, struct code_files *files, const struct process *process,
		  bool is_dump, uint64_t time_ns);
void jit_map_release(struct jit_map *map);

/* Returns whether the file had changed, and then how. No sample before `time_ns` is to come. */
bool jit_map_refresh(struct jit_map *map, uint64_t time_ns, struct perf_map_changes *changes);
bool jit_map_is_in_doubt(const struct jit_map *map, uint64_t address, uint64_t time_ns);
/* The name as of the last refresh, until the next question to the worker; or NULL. */
const char *jit_map_name(struct jit_map *map, uint64_t address, uint64_t *offset);
