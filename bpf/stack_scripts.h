/*
 * Where the walk of a stack hands over to src/scripts/walker.bpf.c. That is loaded only once a
 * process runs an interpreter, so that other traces need not wait for it to be verified.
 */
#pragma once

#include "bpf/arch.h"
#include "bpf/identity.h"
#include "bpf/script_queries.h"

/* One for each caller, since a tail call needs a program of the caller's own type. */
#define SCRIPT_WALKER(name)                            \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
		__uint(max_entries, 1);                \
		__type(key, __u32);                    \
		__type(value, __u32);                  \
	} name __weak SEC(".maps")

SCRIPT_WALKER(stack_walker_of_sample);
SCRIPT_WALKER(stack_walker_of_wait);
SCRIPT_WALKER(stack_walker_of_return);
SCRIPT_WALKER(stack_walker_of_signal);
SCRIPT_WALKER(stack_walker_of_wake);

/* A tail call replaces only the function that makes it, so the walker returns to this one's caller.
 */
static __noinline int call_walker(void *context, void *walker)
{
	bpf_tail_call(context, walker, 0);
	return 0;
}

static __always_inline void run_walker(void *context, enum script_caller caller)
{
	call_walker(context, caller == SCRIPT_CALLER_SAMPLE   ? (void *)&stack_walker_of_sample
			     : caller == SCRIPT_CALLER_WAIT   ? (void *)&stack_walker_of_wait
			     : caller == SCRIPT_CALLER_WAKE   ? (void *)&stack_walker_of_wake
			     : caller == SCRIPT_CALLER_RETURN ? (void *)&stack_walker_of_return
							      : (void *)&stack_walker_of_signal);
}

__weak __noinline int stack_prepare_script_query(__u32 caller, const struct stack_event *event,
						 const struct cursor *cursor)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct script_exchange *exchange =
		settings.takes_stacks ? script_exchange_of(caller) : NULL;

	if (!exchange || !event || !cursor)
		return 0;

	struct script_query *query = &exchange->query;

	query->should_send = false;
	query->target = event->thread.target;
	query->pid = pid_for_tracer(BPF_CORE_READ(task, group_leader, thread_pid));
	query->tid = pid_for_tracer(BPF_CORE_READ(task, thread_pid));
	query->parent = pid_for_tracer(BPF_CORE_READ(task, real_parent, group_leader, thread_pid));
	query->has_more_frames = event->end == WALK_PAUSED || event->end == WALK_COPIED;
	query->start = cursor_for_script(cursor);
	query->thread_pointer = thread_pointer(task);
	query->reserved_register = reserved_register(task);
	query->second = event->header.time_ns >> 30;
	query->hash = exchange->bridge_count = 0;
	return 0;
}

/* Has the current task's script frames walked, and kept. Returns their hash, or 0. */
static __always_inline __u64 walk_script(void *context, enum script_caller caller,
					 const struct stack_event *event,
					 const struct cursor *cursor)
{
	stack_prepare_script_query(caller, event, cursor);
	run_walker(context, caller);

	const struct script_exchange *exchange = script_exchange_of(caller);

	return exchange ? exchange->query.hash : 0;
}

/* Sends what was kept, just before the stack's own event. */
static __always_inline void send_script(void *context, enum script_caller caller)
{
	struct script_exchange *exchange = script_exchange_of(caller);

	if (!exchange)
		return;
	exchange->query.should_send = true;
	run_walker(context, caller);
}

/* The bridge of that number, if the cursor stands at it. */
static __always_inline const struct script_bridge *find_bridge(__u32 caller, __u64 number,
							       const struct cursor *cursor)
{
	const struct script_exchange *exchange = script_exchange_of(caller);

	barrier_var(number);
	return exchange && number < MAX_SCRIPT_BRIDGES && number < exchange->bridge_count &&
			       cursor_is_at_bridge(cursor, &exchange->bridges[number])
		       ? &exchange->bridges[number]
		       : NULL;
}
