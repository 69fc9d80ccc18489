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
			     : caller == SCRIPT_CALLER_RETURN ? (void *)&stack_walker_of_return
							      : (void *)&stack_walker_of_signal);
}

__weak __noinline int stack_prepare_script_query(__u32 caller, __u32 target)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct script_query *query = settings.takes_stacks ? script_query_of(caller) : NULL;

	if (!query)
		return 0;
	query->should_send = false;
	query->target = target;
	query->pid = pid_for_tracer(BPF_CORE_READ(task, group_leader, thread_pid));
	query->tid = pid_for_tracer(BPF_CORE_READ(task, thread_pid));
	query->parent = pid_for_tracer(BPF_CORE_READ(task, real_parent, group_leader, thread_pid));
	query->thread_pointer = thread_pointer(task);
	query->reserved_register = reserved_register(task);
	query->hash = 0;
	return 0;
}

/* Has the current task's script frames walked, and kept. Returns their hash, or 0. */
static __always_inline __u64 walk_script(void *context, enum script_caller caller, __u32 target)
{
	if (!live.walks_scripts)
		return 0;
	stack_prepare_script_query(caller, target);
	run_walker(context, caller);

	const struct script_query *query = script_query_of(caller);

	return query ? query->hash : 0;
}

/* Sends what was kept, just before the stack's own event. */
static __always_inline void send_script(void *context, enum script_caller caller)
{
	struct script_query *query = script_query_of(caller);

	if (!query)
		return;
	query->should_send = true;
	run_walker(context, caller);
}
