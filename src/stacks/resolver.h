/* Turns the addresses in an event into frames. It waits for helpers, so stacks.c gives it a thread.
 */
#pragma once

#include "isolation/helper.h"
#include "kernel/ring_reader.h"
#include "stacks/context.h"
#include "stacks/stack.h"

struct resolver;

struct resolver *resolver_new(const struct stack_context *context,
			      struct helper_supervisor supervisor);
int resolver_start(struct resolver *resolver, struct ring_reader *ring_reader, uint64_t ring_size,
		   struct error *err);
/* Notes the code and the root of a process, in case it is gone when they are needed. */
void resolver_meet(struct resolver *resolver, const struct thread_identity *thread);
/*
 * Gets ready for an interpreter, if one may be about to start: if the program to be run has such a
 * name, or if there is none and no process has been met.
 */
void resolver_expect(struct resolver *resolver, const char *program);
/* As resolver_meet(), for every process in scope. */
int resolver_meet_all(struct resolver *resolver, struct error *err);
void resolver_sample_goroutines(struct resolver *resolver);
void resolver_free(struct resolver *resolver);

void resolver_begin_batch(struct resolver *resolver);
/* If a walk has lacked a rule, asks for all that the next events will need, and returns true. */
bool resolver_prepare(struct resolver *resolver, const struct stack_event *const *events,
		      size_t count);
/* Events must come in the ring's order. The result lasts until the next call. */
const struct stack *resolver_resolve(struct resolver *resolver, const struct stack_event *event);
/* Keeps an event for which event_is_of_script() holds, until a stack needs it. */
void resolver_take_script(struct resolver *resolver, const struct event *event);
/* Gives only the kernel's frames. It asks no helper, so the supervisor may call it. */
const struct stack *resolver_resolve_at_once(struct resolver *resolver,
					     const struct stack_event *event);
/* Asks for the names and the pages of rules that the stacks so far have needed. */
void resolver_ask_pending(struct resolver *resolver);
/* No event from before `batch_ns` is still to come. */
void resolver_end_batch(struct resolver *resolver, uint64_t batch_ns);
void resolver_end_interval(struct resolver *resolver, bool is_last);
