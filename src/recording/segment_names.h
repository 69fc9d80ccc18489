/* The files of a folder that `record --dir` writes. Each is named by its start, in UTC. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/memory.h"

/* A segment ends with the step in which it gets this old. */
#define MAX_SEGMENT_NS (300 * NS_PER_SECOND)

struct segment_file {
	char name[sizeof("20261229T030903.250Z.rec")];
	uint64_t start_ns; /* cut to the millisecond */
	uint64_t size;
};

typedef ARRAY(struct segment_file) segment_list;

struct segment_file segment_named_for(uint64_t start_ns);
/* Oldest first. Other files are passed over. Returns 0 or a negative errno. */
int segments_list(int folder, segment_list *segments);
