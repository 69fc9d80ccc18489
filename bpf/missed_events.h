/*
 * Wake-ups and switches that did not reach their thread's state: the storage was withheld
 * (task_storage.h), or the probe did not run, which was seen on Linux 7.3.
 */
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

/* What began before the trace may have ended before the probes were attached. */
static __always_inline void count_missed(const struct thread_state *state)
{
	if (live.tracing && state->began_ns > live.trace_start_ns + live.queue_clock_offset_ns)
		count_loss(LOSS_THREAD_STATE);
}

/* When a thread that is no longer blocked was woken, by the scheduler's own account; or 0. */
static __always_inline __u64 recall_wakeup_ns(struct task_struct *task,
					      const struct thread_state *state, __u64 now_ns)
{
	if (!has_scheduler_account(task))
		return 0;

	__u64 changed_ns = task->sched_info.last_queued ?: task->sched_info.last_arrival;
	__u64 awake_ns = task->se.cfs_rq->rq->clock - changed_ns +
			 (task->sched_info.run_delay - state->run_delay_ns);

	return now_ns > state->began_ns && awake_ns < now_ns - state->began_ns ? now_ns - awake_ns
									       : state->began_ns;
}

/* How far a thread that is known as blocked has really been so. */
static __always_inline __u64 blocked_until_ns(struct task_struct *task,
					      const struct thread_state *state, __u64 now_ns)
{
	struct thread_state *woken = find_wakeup(task, state);

	if (woken)
		return woken->began_ns;
	return task->__state == TASK_RUNNING ? recall_wakeup_ns(task, state, now_ns) ?: now_ns
					     : now_ns;
}

/* A thread that takes or leaves a CPU has been woken. */
static __always_inline void take_wakeup(struct task_struct *task, struct thread_state *state)
{
	if (state->phase != PHASE_BLOCKED)
		return;

	struct thread_state *woken = find_wakeup(task, state);
	__u64 woken_ns =
		woken ? woken->began_ns : recall_wakeup_ns(task, state, clock_under_lock(task));
	__u32 target = state->target;

	if (!woken_ns) {
		count_missed(state);
		return;
	}
	if (settings.blocked_states)
		settle_blocked(state, woken_ns, true);
	enter_runnable(task, state, target, woken_ns);
	if (woken) {
		state->queue = woken->queue;
		state->throttle_clock_ns = woken->throttle_clock_ns;
	}
}

/* How far a thread that is known as runnable has really been so. */
static __always_inline __u64 runnable_until_ns(struct task_struct *task, __u64 now_ns)
{
	return has_scheduler_account(task) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu)
		       ? task->sched_info.last_arrival
		       : now_ns;
}

/* A thread that leaves a CPU has taken it. */
static __always_inline void take_arrival(struct task_struct *task, struct thread_state *state)
{
	if (state->phase != PHASE_RUNNABLE)
		return;
	if (!has_scheduler_account(task)) {
		count_missed(state);
		return;
	}

	__u64 arrival_ns = task->sched_info.last_arrival;

	settle_runnable(task, state, arrival_ns, true);
	enter(state, PHASE_RUNNING, state->target, arrival_ns);
}

static __always_inline void take_turn(struct task_struct *task)
{
	const struct cpu_history *history = history_here();

	if (history && turns_lack(history, task))
		history_add(task, target_of(task), task->sched_info.last_arrival);
}
