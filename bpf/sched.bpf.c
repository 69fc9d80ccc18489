/*
 * Follows each thread in scope through running, blocked and runnable, and accounts for the time
 * in each. The scope is asked about the task that is woken or switched, never the current one.
 * Each flush settles every thread's time so far, so one that never wakes is counted too.
 */
#include "bpf/cpu_history.h"
#include "bpf/throttle.h"
#include "bpf/wait_stacks.h"

const volatile bool times_queues = false;
const volatile bool times_running = false;
const volatile bool names_neighbours = false;
/* Of enum blocked_state; 0 if blocked time is not wanted. */
const volatile __u32 blocked_states = 0;
const volatile __u64 min_blocked_ns = 0;

extern __u64 trace_start_ns;
bool is_interval_end = false;
/* From the monotonic clock to the queues'. The next switch measures it, once it is marked stale. */
__u64 queue_clock_offset_ns = 0;
volatile bool is_offset_stale = false;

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
	/* Of this wait for a CPU, what flushes and migrations have settled. */
	__u64 settled_wait_ns;
	__u32 target;
	__u32 phase;
	__u32 cpu;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} sched_states SEC(".maps");

/*
 * Waits for a CPU are timed by the scheduler's own clock. It is cheaper, and the one that
 * schedstat and cpu.stat use; but it is up to date only under the queue's lock.
 */
static __always_inline bool uses_queue_clock(void)
{
	return times_queues && bpf_core_field_exists(struct cfs_rq, rq);
}

static __always_inline __u64 clock_under_lock(struct task_struct *task)
{
	return uses_queue_clock() ? task->se.cfs_rq->rq->clock : bpf_ktime_get_ns();
}

static __always_inline __u64 clock_anywhere(void)
{
	return bpf_ktime_get_ns() + queue_clock_offset_ns;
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
	if (target && !state && tracing)
		count_loss(LOSS_THREAD_STATE);
	return state && (target || state->phase) ? state : NULL;
}

static __always_inline __u64 take_elapsed_ns(struct thread_state *state, __u64 now_ns)
{
	if (now_ns <= state->since_ns)
		return 0;

	__u64 since_ns = __sync_lock_test_and_set(&state->since_ns, now_ns);

	if (since_ns < trace_start_ns + queue_clock_offset_ns)
		since_ns = trace_start_ns + queue_clock_offset_ns;
	return tracing && now_ns > since_ns ? now_ns - since_ns : 0;
}

/* Out of line, since there are many calls. */
static __noinline void add_time(struct task_struct *task, __u32 target, enum sched_time what,
				__u64 time_ns)
{
	struct cell_key key = { .number = what, .target = target, .flags = CELL_OF_RUNQ };

	if (times_queues)
		histogram_add(&key, task, time_ns);
}

static __always_inline void settle_runnable(struct task_struct *task, struct thread_state *state,
					    __u64 now_ns, bool has_ended)
{
	__u64 wait_ns = take_elapsed_ns(state, now_ns),
	      clock_ns = throttle_clock_ns(task, state->queue);
	__s64 throttled_ns = clock_ns - state->throttle_clock_ns;

	state->throttle_clock_ns = clock_ns;
	if (!tracing)
		return;
	if (throttled_ns > 0 && wait_ns) {
		if ((__u64)throttled_ns > wait_ns)
			throttled_ns = wait_ns;
		add_time(task, state->target, SCHED_THROTTLED, throttled_ns);
		wait_ns -= throttled_ns;
	}
	if (names_neighbours)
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

static __always_inline void settle_blocked(struct thread_state *state, __u64 now_ns, bool has_ended)
{
	if (!state->stack_id || !tracing)
		return;
	if (!min_blocked_ns || now_ns >= state->began_ns + min_blocked_ns)
		wait_add(state->stack_id, take_elapsed_ns(state, now_ns), has_ended,
			 !has_ended && is_interval_end);
	else if (!has_ended)
		wait_add(state->stack_id, 0, false, false);
}

static __always_inline void settle_running(struct task_struct *task, struct thread_state *state,
					   __u64 now_ns)
{
	if (times_running && tracing)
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
	if (times_queues) {
		state->queue = queue_of(task);
		state->throttle_clock_ns = throttle_clock_ns(task, state->queue);
		state->settled_wait_ns = 0;
		state->cpu = task->thread_info.cpu;
	}
	enter(state, PHASE_RUNNABLE, target, now_ns);
}

static __always_inline bool is_wanted(unsigned int task_state)
{
	return blocked_states &&
	       blocked_states & (is_on_disk(task_state) ? BLOCKED_ON_DISK : BLOCKED_ASLEEP);
}

/* `task_state` is the tracepoint's: a waker on another CPU may have changed the task's own. */
static __always_inline void leave_cpu(void *context, struct task_struct *task, bool is_preempted,
				      unsigned int task_state, __u64 now_ns)
{
	/* A pending signal can keep a task runnable that meant to sleep. */
	bool is_runnable = is_preempted || task->__state == TASK_RUNNING;
	__u32 target = target_of(task);
	struct thread_state *state = state_of(task, target);

	if (!state)
		return;
	if (times_running && state->phase == PHASE_RUNNING)
		settle_running(task, state, now_ns);
	if (is_runnable) {
		enter_runnable(task, state, target, now_ns);
	} else if (task_state & TASK_DEAD || !target) {
		state->phase = PHASE_UNKNOWN;
	} else {
		state->phase = PHASE_UNKNOWN;
		now_ns = times_queues ? now_ns : bpf_ktime_get_ns();
		state->stack_id = is_wanted(task_state)
					  ? wait_begin(context, task, task_state, target,
						       now_ns - queue_clock_offset_ns)
					  : 0;
		enter(state, PHASE_BLOCKED, target, now_ns);
	}
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sched_switch, bool is_preempted, struct task_struct *previous,
	     struct task_struct *next, unsigned int previous_state)
{
	__u64 now_ns = times_queues ? clock_under_lock(previous) : 0;

	/* A preemption may skip the update of the clock. */
	if (uses_queue_clock() && is_offset_stale && !is_preempted) {
		queue_clock_offset_ns = now_ns - bpf_ktime_get_ns();
		is_offset_stale = false;
	}
	leave_cpu(ctx, previous, is_preempted, previous_state, now_ns);
	if (!times_queues)
		return 0;

	__u32 target = target_of(next);
	struct thread_state *state = state_of(next, target);

	if (state) {
		if (state->phase == PHASE_RUNNABLE)
			settle_runnable(next, state, now_ns, true);
		enter(state, PHASE_RUNNING, target, now_ns);
	}
	if (names_neighbours)
		history_add(next, target, now_ns);
	return 0;
}

static __always_inline void wake(struct task_struct *task)
{
	__u32 target = times_queues ? target_of(task) : NO_TARGET;
	struct thread_state *state = state_of(task, target);

	/* A task can be woken before it has left its CPU. */
	if (!state ||
	    (state->phase != PHASE_BLOCKED &&
	     (state->phase != PHASE_UNKNOWN || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))))
		return;

	__u64 now_ns = clock_under_lock(task);

	if (blocked_states && state->phase == PHASE_BLOCKED)
		settle_blocked(state, now_ns, true);
	state->phase = PHASE_UNKNOWN;
	enter_runnable(task, state, target, now_ns);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(sched_wakeup, struct task_struct *task)
{
	wake(task);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(queue_first_wakeup, struct task_struct *task)
{
	wake(task);
	return 0;
}

/* What it has waited so far was behind the tasks of the CPU that it leaves. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(queue_migrate, struct task_struct *task, int cpu)
{
	struct thread_state *state = state_of(task, NO_TARGET);

	if (state && state->phase == PHASE_RUNNABLE) {
		settle_runnable(task, state, clock_anywhere(), false);
		state->cpu = cpu;
	}
	return 0;
}

/* So that the state is not allocated under the scheduler's locks. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(sched_fork, struct task_struct *parent, struct task_struct *child)
{
	state_of(child, target_of(child));
	return 0;
}

/* Meets the threads that no switch has shown yet. */
SEC("iter/task")
int sched_find_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	__u32 target = task && !(task->flags & PF_EXITING) ? target_of(task) : NO_TARGET;
	struct thread_state *state = target ? state_of(task, target) : NULL;

	if (!state || state->phase != PHASE_UNKNOWN)
		return 0;

	struct thread_state found = {};
	unsigned int task_state = *(volatile unsigned int *)&task->__state;
	__u64 now_ns = clock_anywhere();

	if (BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu)) {
		enter(&found, PHASE_RUNNING, target, now_ns);
	} else if (task_state == TASK_RUNNING) {
		enter_runnable(task, &found, target, now_ns);
	} else {
		enter(&found, PHASE_BLOCKED, target, now_ns);
		if (is_wanted(task_state) &&
		    !(found.stack_id =
			      wait_describe_sleeper(context->meta->seq, task, task_state, target)))
			return 0;
	}
	/* If the thread has met a probe meanwhile, it knows better. */
	if (*(volatile __u32 *)&state->phase == PHASE_UNKNOWN)
		*state = found;
	return 0;
}

SEC("iter/task")
int sched_settle_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread_state *state = task ? state_of(task, NO_TARGET) : NULL;

	if (!state)
		return 0;

	__u64 now_ns = clock_anywhere();
	__u32 phase = state->phase;

	if (phase == PHASE_RUNNING)
		settle_running(task, state, now_ns);
	else if (phase == PHASE_RUNNABLE && times_queues)
		settle_runnable(task, state, now_ns, false);
	else if (phase == PHASE_BLOCKED && blocked_states)
		settle_blocked(state, now_ns, false);
	if (times_running && is_interval_end)
		add_time(task, state->target, SCHED_THREAD, 0);
	return 0;
}
