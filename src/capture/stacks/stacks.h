/* Turns the addresses that a probe sends into frames of the stream. */
#pragma once

#include "capture/probe.h"

struct stack {
	ARRAY(uint32_t) frames; /* outermost first */
	enum stack_end end;
	bool was_copied;
};

struct stacks;

/* Before the load. Sets `tracer->stacks`, unless another probe has. */
void stacks_enable(struct tracer *tracer);
int stacks_start(struct stacks *stacks, struct error *err);
void stacks_free(struct stacks *stacks);

void stacks_begin_batch(struct stacks *stacks);
/* Samples must come in the ring's order. The result lasts until the next call. */
const struct stack *stacks_resolve(struct stacks *stacks, const struct stack_event *event);
/* Writes a record whose tail is the stack that was last resolved. */
void stacks_put(struct stacks *stacks, enum record_type type, const struct stack_event *event,
		const void *body, size_t body_size);
void stacks_end_batch(struct stacks *stacks, uint64_t batch_ns);
void stacks_summarize(struct stacks *stacks);
