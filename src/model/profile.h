/* One target's stacks in one interval, weighed in samples or, for waits, in nanoseconds. */
#pragma once

#include "model/code.h"

#define GOROUTINE_COMM "[goroutine]"

struct stack_count {
	const char *comm;
	bool complete;
	const uint32_t *frames; /* outermost first */
	size_t depth;
	uint64_t count;
	/* For waits: as in struct wait_record. */
	uint64_t ended, open;
	/* Threads that waited here through the whole interval; see profile_count_stuck(). */
	uint64_t stuck;
	uint32_t facts;
	uint64_t holding_frames; /* see struct goroutines_record */
	/* Lists of who ended its waits, and of who owns what it still waits for. */
	struct link *wakers, *owners;
};

typedef ARRAY(const struct stack_count *) stack_list;

struct aged_wait {
	struct stack_count *stack;
	uint64_t threads, open_ns;
};

struct profile {
	uint64_t samples;
	uint64_t copied; /* of them, those that user space had to walk */
	uint64_t ends[STACK_END_COUNT];
	struct table stacks; /* of struct stack_count */
	ARRAY(struct aged_wait) open_waits;
};

/* Frames and samples are weighed by their counts. */
struct profile_quality {
	uint64_t whole_samples;
	uint64_t frames;
	uint64_t named_frames;
	/* The file with the most unnamed frames, or NULL. */
	const char *least_named_file;
};

/* Finds or adds the stack that has the comm, frames and facts of `like`, and adds its count. */
struct stack_count *profile_add_stack(struct profile *profile, const struct stack_count *like,
				      uint32_t end);
/* Takes any record whose body starts with a sample_record. */
const struct stack_count *profile_add_sample(struct profile *profile, const struct record *record);
void profile_add_wait(struct profile *profile, const struct record *record);
/* Its `ended` counts the samples. */
void profile_add_goroutines(struct profile *profile, const struct record *record);
/* Once all of the waits are there. */
void profile_count_stuck(struct profile *profile, uint64_t interval_ns);
void profile_clear(struct profile *profile);

/* Most samples first. The caller frees the array. */
stack_list profile_sorted(const struct profile *profile);
bool stacks_have_same_frames(const struct stack_count *a, const struct stack_count *b);
/* The innermost frame in the user's own scripts, or else in a library's; or NULL. */
const struct frame *stack_script_frame(const struct code *code, const struct stack_count *stack);
/*
 * The index of the frame whose own time the stack is; it must have one. What an interpreter does
 * for a script's function counts as that function's.
 */
size_t stack_leaf(const struct code *code, const struct stack_count *stack);
struct profile_quality profile_quality(const struct profile *profile, const struct code *code);
