/* What a thread is doing and since when, and the accounting for that time. For sched.bpf.c. */
#pragma once

#include "bpf/cpu_history.h"
#include "bpf/link_sums.h"
#include "bpf/throttle.h"
#include "bpf/wait_history.h"
#include "bpf/wait_stacks.h"

enum phase {
	PHASE_UNKNOWN,
	PHASE_RUNNING,
	PHASE_RUNNABLE,
	PHASE_BLOCKED,
};

struct thread_state {
	/* Swapped by whoever accounts for the time up to now, so that only one does. */
	__u64 since_ns;
	__u64 began_ns;
	union {
		__u64 stack_id; /* 0 if this wait does not count */
		__u64 queue;
	};
	__u64 throttle_clock_ns;
	union {
		/* Of this wait for a CPU, what flushes and migrations have settled. */
		__u64 settled_wait_ns;
		/* The kernel's sum of the thread's waits for a CPU, when it blocked. */
		__u64 run_delay_ns;
	};
	__u32 target;
	__u32 phase;
	__u32 cpu;
};

struct thread_account {
	struct thread_state state;
	/* Of the present wait. The link is 0 until its waker is seen. */
	struct wait_call call;
	__u64 link_id;
	struct wait_history history;
};

/* Only for a state that state_of() gave. */
static __always_inline struct thread_account *account_of(struct thread_state *state)
{
	return (struct thread_account *)state;
}

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_account);
} sched_states SEC(".maps");

/*
 * Waits for a CPU are timed by the scheduler's own clock. It is cheaper, and the one that
 * schedstat and cpu.stat use; but it is up to date only under the queue's lock.
 */
static __always_inline bool uses_queue_clock(void)
{
	return settings.times_queues && has_queue_clock();
}

static __always_inline __u64 clock_under_lock(struct task_struct *task)
{
	return uses_queue_clock() ? task->se.cfs_rq->rq->clock : bpf_ktime_get_ns();
}

static __always_inline __u64 clock_anywhere(void)
{
	return bpf_ktime_get_ns() + live.queue_clock_offset_ns;
}

static __always_inline __u32 target_of(struct task_struct *task)
{
	return task->flags & PF_KTHREAD || !task->pid ? NO_TARGET : scope_target(task);
}

/* A thread that has left the scope still has its last stretch to settle. */
static __always_inline struct thread_state *state_of(struct task_struct *task, __u32 target)
{
	struct thread_state *state = NULL;

	if (target || task->bpf_storage)
		state = bpf_task_storage_get(&sched_states, task, NULL,
					     target ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (target && !state && live.tracing)
		count_loss(LOSS_THREAD_STATE);
	return state && (target || state->phase) ? state : NULL;
}

static __always_inline bool is_after_end(__u64 time_ns)
{
	return live.trace_end_ns && time_ns > live.trace_end_ns + live.queue_clock_offset_ns;
}

static __always_inline __u64 take_elapsed_ns(struct thread_state *state, __u64 now_ns)
{
	if (is_after_end(now_ns))
		now_ns = live.trace_end_ns + live.queue_clock_offset_ns;
	if (now_ns <= state->since_ns)
		return 0;

	__u64 since_ns = __sync_lock_test_and_set(&state->since_ns, now_ns);

	if (since_ns < live.trace_start_ns + live.queue_clock_offset_ns)
		since_ns = live.trace_start_ns + live.queue_clock_offset_ns;
	return live.tracing && now_ns > since_ns ? now_ns - since_ns : 0;
}

/* Out of line, since there are many calls. */
static __noinline void add_time(struct task_struct *task, __u32 target, enum sched_time what,
				__u64 time_ns)
{
	struct cell_key key = { .number = what, .target = target, .flags = CELL_OF_RUNQ };

	if (settings.times_queues)
		histogram_add(&key, task, time_ns);
}

static __always_inline void settle_runnable(struct task_struct *task, struct thread_state *state,
					    __u64 now_ns, bool has_ended)
{
	__u64 wait_ns = take_elapsed_ns(state, now_ns),
	      clock_ns = throttle_clock_ns(task, state->queue);
	__s64 throttled_ns = clock_ns - state->throttle_clock_ns;

	state->throttle_clock_ns = clock_ns;
	if (!live.tracing || is_after_end(state->began_ns))
		return;
	if (throttled_ns > 0 && wait_ns) {
		if ((__u64)throttled_ns > wait_ns)
			throttled_ns = wait_ns;
		add_time(task, state->target, SCHED_THROTTLED, throttled_ns);
		wait_ns -= throttled_ns;
	}
	if (settings.names_neighbours)
		history_share(task, state->target, state->cpu, wait_ns, now_ns);
	if (!has_ended) {
		add_time(task, state->target, SCHED_WAIT_SO_FAR, wait_ns);
		state->settled_wait_ns += wait_ns;
		return;
	}
	add_time(task, state->target, SCHED_WAIT, state->settled_wait_ns + wait_ns);
	if (state->settled_wait_ns)
		add_time(task, state->target, SCHED_WAIT_SO_FAR_ENDED, state->settled_wait_ns);
}

/* Out of line, since there are several calls. */
static __noinline void end_wait(struct thread_account *account, __u64 now_ns)
{
	const struct thread_state *state = &account->state;
	__u64 start_ns = live.trace_start_ns + live.queue_clock_offset_ns;

	if (state->began_ns > start_ns)
		start_ns = state->began_ns;
	if (account->link_id && now_ns > start_ns && !is_after_end(now_ns))
		link_add(&account->link_id, now_ns - start_ns);
	if (settings.wants_wait_facts)
		wait_history_add(&account->history, &account->call, state->stack_id,
				 state->began_ns, now_ns);
}

static __always_inline void settle_blocked(struct thread_state *state, __u64 now_ns, bool has_ended)
{
	if (!state->stack_id || !live.tracing || is_after_end(state->began_ns))
		return;
	if (settings.follows_wakers && has_ended)
		end_wait(account_of(state), now_ns);
	if (!settings.min_blocked_ns || now_ns >= state->began_ns + settings.min_blocked_ns)
		wait_add(state->stack_id, take_elapsed_ns(state, now_ns), has_ended,
			 !has_ended && live.is_interval_end);
	else if (!has_ended)
		wait_add(state->stack_id, 0, false, false);
}

static __always_inline void settle_running(struct task_struct *task, struct thread_state *state,
					   __u64 now_ns)
{
	if (settings.times_running && live.tracing)
		add_time(task, state->target, SCHED_RUNNING, take_elapsed_ns(state, now_ns));
}

static __always_inline void enter(struct thread_state *state, enum phase phase, __u32 target,
				  __u64 now_ns)
{
	state->since_ns = state->began_ns = now_ns;
	state->target = target;
	barrier();
	state->phase = target ? phase : PHASE_UNKNOWN;
}

static __always_inline void enter_runnable(struct task_struct *task, struct thread_state *state,
					   __u32 target, __u64 now_ns)
{
	if (settings.times_queues) {
		state->queue = queue_of(task);
		state->throttle_clock_ns = throttle_clock_ns(task, state->queue);
		state->settled_wait_ns = 0;
		state->cpu = task->thread_info.cpu;
	}
	enter(state, PHASE_RUNNABLE, target, now_ns);
}

static __always_inline void enter_blocked(struct task_struct *task, struct thread_state *state,
					  __u32 target, __u64 now_ns)
{
	if (bpf_core_field_exists(task->sched_info.run_delay))
		state->run_delay_ns = task->sched_info.run_delay;
	enter(state, PHASE_BLOCKED, target, now_ns);
}
