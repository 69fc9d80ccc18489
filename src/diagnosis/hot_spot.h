/* Where in its code a target has most of its samples. */
#pragma once

#include "model/profile.h"

/* One function, or all those of one file that have no name. */
struct hot_spot {
	const struct frame *frame; /* NULL if there is no sample */
	const char *function;	   /* the innermost, if several are inlined there; or NULL */
	uint64_t samples;
	/* The most frequent of those that end there. */
	const struct stack_count *stack;
};

/* Among the stacks in which the kernel is freeing memory, or among the others. */
struct hot_spot hot_spot_find(const struct code *code, const struct profile *profile,
			      bool in_reclaim);
