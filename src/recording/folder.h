/* `record --dir`: writes a stream to a folder of segments, and drops the oldest. */
#pragma once

#include "recording/segment.h"
#include "recording/segment_names.h"

struct folder {
	/* Set by the caller, as is `step.keeps_times`. Both descriptors start as -1. */
	const char *path;
	uint64_t keep_ns, max_size;
	void (*on_notice)(const char *sentence);

	int fd;
	/* Oldest first, but the one that is being written is always the last. */
	segment_list files;
	struct definitions definitions;
	struct step_records step;
	/* The clock at the trace's time 0; and the other clock then, which is never set. */
	uint64_t realtime_ns, monotonic_ns;

	/* The segment that is being written, if its file is open. */
	int file;
	struct segment segment;
	uint64_t segment_begin_ns, segment_max_size;

	/* What the folder held when the disk became full; 0 once that has ample room again. */
	uint64_t size_when_full;
	bool is_pausing;
	uint64_t recorded_ns;
};

/* Makes the folder if need be, and keeps other recorders out of it. */
int folder_open(struct folder *folder, struct error *err);
int folder_add(struct folder *folder, const struct record *record, struct error *err);
uint64_t folder_size(const struct folder *folder);
void folder_close(struct folder *folder);
