/* Wake-ups that could not reach their thread's state: see task_storage.h. */
#pragma once

#include "bpf/thread_state.h"

/* By task, the state that it woke into. Its next switch takes it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct thread_state);
} sched_wakeups SEC(".maps");

static __always_inline void put_wakeup_aside(struct task_struct *task)
{
	struct thread_state woken = {};
	__u64 key = address_of(task);

	if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return;
	enter_runnable(task, &woken, NO_TARGET, clock_under_lock(task));
	bpf_map_update_elem(&sched_wakeups, &key, &woken, BPF_ANY);
}

/* Those of earlier waits stay until they are evicted. */
static __always_inline struct thread_state *find_wakeup(struct task_struct *task,
							const struct thread_state *state)
{
	__u64 key = address_of(task);
	struct thread_state *woken =
		kernel_withholds_storage() ? bpf_map_lookup_elem(&sched_wakeups, &key) : NULL;

	return woken && woken->began_ns > state->began_ns ? woken : NULL;
}

/* A thread that takes or leaves a CPU has been woken. */
static __always_inline void take_wakeup(struct task_struct *task, struct thread_state *state)
{
	if (!kernel_withholds_storage() || state->phase != PHASE_BLOCKED)
		return;

	struct thread_state *woken = find_wakeup(task, state);
	__u32 target = state->target;

	if (!woken) {
		if (tracing && state->began_ns > trace_start_ns + queue_clock_offset_ns)
			count_loss(LOSS_THREAD_STATE);
		return;
	}
	if (blocked_states)
		settle_blocked(state, woken->began_ns, true);
	*state = *woken;
	enter(state, PHASE_RUNNABLE, target, state->began_ns);
}
