/* Turns the addresses that a probe sends into frames of the stream. */
#pragma once

#include "kernel/ring_reader.h"
#include "stacks/context.h"

struct stack {
	ARRAY(uint32_t) frames; /* outermost first */
	enum stack_end end;
	bool was_copied;
};

struct stacks;

/* Before the load. */
struct stacks *stacks_new(const struct stack_context *context);
/* Before the ring reader starts. `ring_size` is what the user asked for, or 0. */
int stacks_start(struct stacks *stacks, struct ring_reader *ring_reader, uint64_t ring_size,
		 struct error *err);
/* Notes the code and the root of a process, in case it is gone when they are needed. */
void stacks_meet(struct stacks *stacks, const struct thread_identity *thread);
void stacks_free(struct stacks *stacks);

void stacks_begin_batch(struct stacks *stacks);
/* Samples must come in the ring's order. The result lasts until the next call. */
const struct stack *stacks_resolve(struct stacks *stacks, const struct stack_event *event);
void stacks_end_batch(struct stacks *stacks, uint64_t batch_ns);
void stacks_summarize(struct stacks *stacks);
