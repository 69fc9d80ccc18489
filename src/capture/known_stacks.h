/* The stacks of waits and of wakers. The kernel sends each once, and then only its id. */
#pragma once

#include "capture/probe.h"

struct known_stack {
	struct sample_record sample;
	struct record_extras extras;
	uint64_t facts; /* enum wait_fact; for a waker, enum wake_context */
	uint64_t used_in_round;
	enum party_kind source; /* see struct stack */
	bool is_cut_short;
	size_t depth;
	uint32_t frames[];
};

struct known_stacks {
	struct tracer *tracer;
	struct table by_id;
};

void known_stacks_add(struct known_stacks *stacks, const struct stack_event *event);
/* NULL if it is not known. Otherwise it is kept for some more rounds. */
const struct known_stack *known_stacks_use(struct known_stacks *stacks, uint64_t id);
/* Forgets those that the kernel has forgotten. */
void known_stacks_sweep(struct known_stacks *stacks);
/* To the tail of the record that is being written. `known` may be NULL. */
void known_stack_add_frames(struct stream *stream, const struct known_stack *known);
