/*
 * A recording that starts in the middle of a trace, and stands alone. It defines a file or a frame
 * only when one of its stacks has that. There is one at a time for a set of definitions.
 */
#pragma once

#include "recording/definitions.h"

struct segment {
	struct definitions *definitions;
	uint32_t counts[SUBJECT_FRAME + 1];
	byte_list defining, events;
	/* What the file is to get next. The caller empties it. */
	byte_list bytes;
};

/* `realtime_ns` is the clock at the trace's time 0. */
void segment_begin(struct segment *segment, struct definitions *definitions, uint64_t begin_ns,
		   uint64_t realtime_ns);
/* The definitions must have taken the step, and may have taken later ones. */
void segment_add_step(struct segment *segment, const struct step_records *step, bool is_newest);
void segment_release(struct segment *segment);
