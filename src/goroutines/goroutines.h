/*
 * Samples the parked goroutines of a Go process from its memory. Runs in the worker.
 * It goes by what the runtime's structures have had in common since Go 1.19, and checks that.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "symbols/binary.h"

#define MAX_SAMPLED_GOROUTINES 256
#define MAX_GOROUTINE_DEPTH 64

/* Where the runtime's variables are, as the file has it. The size is 0 if it is not Go. */
struct go_variables {
	uint64_t address, size;
};

struct goroutine_layout {
	uint64_t list; /* the address of `runtime.allgs`; 0 until it is found */
	uint64_t status_at;
};

struct goroutine_query {
	struct go_variables variables; /* in the process */
	struct goroutine_layout layout;
	uint64_t round;
};

/* Followed by a struct parked_stack for each distinct stack. */
struct goroutine_answer {
	struct goroutine_layout layout;
	/* The length of the list, and how many of it were looked at. */
	uint32_t listed, looked_at;
};

/* Followed by its return addresses, innermost first. */
struct parked_stack {
	uint32_t samples;
	uint16_t depth, end; /* enum stack_end */
};

static inline size_t parked_stack_size(size_t depth)
{
	return sizeof(struct parked_stack) + depth * sizeof(uint64_t);
}

struct go_variables goroutines_find_variables(struct binary *binary);
/* Returns the size of the answer. Its `list` is 0 if that was not found. */
size_t goroutines_sample(int memory, const struct goroutine_query *query, void *answer,
			 size_t capacity);
