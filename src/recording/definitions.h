/* What a running trace has defined and may still use, so that a new recording can start with it. */
#pragma once

#include "recording/step_records.h"

struct defined {
	byte_list records;
	uint64_t used_ns;
	bool has_ended;
	/* Of a frame, its file or 0. Of a file, how many frames it has. */
	uint32_t file, frame_count;
	/* For the segment that is being written: which that is, and what it has of this. */
	uint64_t segment;
	uint32_t number_there;
	size_t written;
};

struct definitions {
	/* Those that are on no target, file or frame. */
	byte_list general;
	struct table by_number[SUBJECT_FRAME + 1]; /* of struct defined */
	uint64_t last_segment;
};

void definitions_take(struct definitions *definitions, const struct step_records *step);
/* Or NULL. */
struct defined *definitions_find(const struct definitions *definitions, enum record_subject subject,
				 uint32_t number);
/* Lets go of what no segment needs that starts then or later. One that is under way is spoilt. */
void definitions_forget_before(struct definitions *definitions, uint64_t time_ns);
void definitions_release(struct definitions *definitions);
