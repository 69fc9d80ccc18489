/*
 * Gives events their stacks on a thread of its own, so that the tracing thread need not wait for a
 * helper. Events come back in their order. docs/stacks.md describes the whole.
 */
#pragma once

#include "kernel/ring_reader.h"
#include "stacks/context.h"
#include "stacks/stack.h"

struct stacks;

/* Before the load. `handle` gets each event back, in one of the calls below. */
struct stacks *stacks_new(const struct stack_context *context,
			  void (*handle)(void *handler, const struct event *event), void *handler);
/* Also before the load. They go to the stream by themselves. */
void stacks_sample_goroutines(struct stacks *stacks);
/* Before the ring reader starts. `ring_size` is what the user asked for, or 0. */
int stacks_follow_mappings(struct stacks *stacks, struct ring_reader *ring_reader,
			   uint64_t ring_size, struct error *err);
/* `program` is to be run, and begins with the code and root of `parent`; or it is NULL. */
int stacks_start(struct stacks *stacks, const char *program, const struct thread_identity *parent,
		 struct error *err);
void stacks_free(struct stacks *stacks);

/* Copies the event. One with a stack comes back without what follows its struct stack_event. */
void stacks_submit(struct stacks *stacks, const struct event *event);
/* All events up to `batch_ns` are submitted. Hands back those that are ready. */
void stacks_end_batch(struct stacks *stacks, uint64_t batch_ns);
/* The stack of the event that is being handed back. */
const struct stack *stacks_resolve(struct stacks *stacks, const struct stack_event *event);
/* Has this interval's result say that the target lacks frames. For a stack that is used again. */
void stacks_note_cut_short(struct stacks *stacks, uint32_t target);

/* Whether some events have been away for over half a second. */
bool stacks_are_behind(struct stacks *stacks);
/*
 * Whether an interval that was to end at `due_ns` had better go on, since the worker is busy and
 * makes progress. The answer takes a moment when it is yes.
 */
bool stacks_delay_interval(struct stacks *stacks, uint64_t due_ns);
/* Hands back all events. Only before the trace starts, since it takes as long as it must. */
void stacks_catch_up(struct stacks *stacks);
/*
 * Hands back all events, and writes their names. Unless the interval is the last, stacks are cut
 * short if a helper stalls or takes seconds, or soon after `trace_end_ns` or Ctrl-C.
 */
void stacks_end_interval(struct stacks *stacks, bool is_last, uint64_t trace_end_ns);
