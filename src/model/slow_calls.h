/* One target's calls over the limit of --slower-than, in one interval. */
#pragma once

#include "model/profile.h"

/* The slowest are kept, and the others only counted. */
#define MAX_SLOW_CALLS 10000

struct slow_call {
	struct slow_call_record facts;
	uint64_t end_ns;
	const struct stack_count *stack;
};

struct slow_calls {
	ARRAY(struct slow_call) calls;
	struct profile stacks;
};

void slow_calls_add(struct slow_calls *slow, const struct record *record);
/* Puts the slowest first. */
void slow_calls_finish(struct slow_calls *slow);
void slow_calls_clear(struct slow_calls *slow);

static inline uint64_t slow_calls_omitted(const struct slow_calls *slow)
{
	return slow->stacks.samples - slow->calls.count;
}
