/*
 * Follows each thread in scope through running, blocked and runnable, and accounts for the time
 * in each. The scope is asked about the task that is woken or switched, never the current one.
 * Each flush settles every thread's time so far, so one that never wakes is counted too.
 */
#include "bpf/missed_events.h"
#include "bpf/wakers.h"

static __always_inline bool is_wanted(unsigned int task_state)
{
	return settings.blocked_states &&
	       settings.blocked_states &
		       (is_on_disk(task_state) ? BLOCKED_ON_DISK : BLOCKED_ASLEEP);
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
	take_wakeup(task, state);
	if (settings.times_queues)
		take_arrival(task, state);
	if (settings.times_running && state->phase == PHASE_RUNNING)
		settle_running(task, state, now_ns);
	if (is_runnable) {
		enter_runnable(task, state, target, now_ns);
	} else if (task_state & TASK_DEAD || !target) {
		state->phase = PHASE_UNKNOWN;
	} else {
		state->phase = PHASE_UNKNOWN;
		now_ns = settings.times_queues ? now_ns : bpf_ktime_get_ns();
		state->stack_id = is_wanted(task_state)
					  ? wait_begin(context, task, task_state, target,
						       now_ns - live.queue_clock_offset_ns,
						       &account_of(state)->call)
					  : 0;
		account_of(state)->link_id = 0;
		enter_blocked(task, state, target, now_ns);
	}
}

static __always_inline void switch_tasks(void *context, bool is_preempted,
					 struct task_struct *previous, struct task_struct *next,
					 unsigned int previous_state)
{
	__u64 now_ns = settings.times_queues ? clock_under_lock(previous) : 0;

	/* A preemption may skip the update of the clock. */
	if (uses_queue_clock() && live.is_offset_stale && !is_preempted) {
		live.measured_offset_ns = now_ns - bpf_ktime_get_ns();
		live.is_offset_stale = false;
	}
	if (settings.names_neighbours)
		take_turn(previous);
	leave_cpu(context, previous, is_preempted, previous_state, now_ns);
	if (!settings.times_queues)
		return;

	__u32 target = target_of(next);
	struct thread_state *state = state_of(next, target);

	if (state) {
		take_wakeup(next, state);
		if (state->phase == PHASE_RUNNABLE)
			settle_runnable(next, state, now_ns, true);
		else if (state->phase == PHASE_RUNNING)
			count_missed(state);
		enter(state, PHASE_RUNNING, target, now_ns);
	}
	if (settings.names_neighbours)
		history_add(next, target, now_ns);
}

SEC("tp_btf/sched_switch")
int sched_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1];

	if (!settings.times_queues && scope_surely_excludes(previous))
		return 0;
	/* Or the compiler would do some of the work below before that test. */
	barrier();
	switch_tasks(arguments, arguments[0], previous, (void *)arguments[2], arguments[3]);
	return 0;
}

static __always_inline void wake(struct task_struct *task)
{
	if (is_storage_withheld(task)) {
		put_wakeup_aside(task);
		return;
	}

	__u32 target = settings.times_queues ? target_of(task) : NO_TARGET;
	struct thread_state *state = state_of(task, target);

	/* A task can be woken before it has left its CPU. */
	if (!state ||
	    (state->phase != PHASE_BLOCKED &&
	     (state->phase != PHASE_UNKNOWN || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))))
		return;

	__u64 now_ns = clock_under_lock(task);

	if (settings.blocked_states && state->phase == PHASE_BLOCKED)
		settle_blocked(state, now_ns, true);
	state->phase = PHASE_UNKNOWN;
	enter_runnable(task, state, target, now_ns);
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(sched_wakeup, struct task_struct *task)
{
	if (task->bpf_storage || settings.times_queues)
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
		enter_blocked(task, &found, target, now_ns);
		if (is_wanted(task_state) &&
		    !(found.stack_id = wait_describe_sleeper(context->meta->seq, task, task_state,
							     target, &account_of(state)->call)))
			return 0;
	}
	/* If the thread has met a probe meanwhile, it knows better. */
	if (*(volatile __u32 *)&state->phase == PHASE_UNKNOWN)
		*state = found;
	return 0;
}

/* A thread has no state for the moment between two phases. */
static __always_inline void count_thread(struct task_struct *task, const struct thread_state *state)
{
	__u32 target = NO_TARGET;

	if (state)
		target = state->target;
	else if (!(task->flags & PF_EXITING))
		target = target_of(task);
	if (target)
		add_time(task, target, SCHED_THREAD, 0);
}

static __always_inline void note_mutex_owner(struct listed_thread *listed, struct task_struct *task)
{
	struct thread_identity identity = {};

	if (!bpf_core_field_exists(task->blocked_on))
		return;

	struct task_struct *owner =
		(void *)(BPF_CORE_READ(task, blocked_on, owner.counter) & ~MUTEX_FLAGS);

	if (!owner)
		return;
	identify_thread(&identity, owner, NO_TARGET);
	listed->owner_pid = identity.pid;
	listed->owner_tid = identity.tid;
}

/*
 * Returns false if the output is full. The kernel then runs the program again for this task.
 * Out of line, since a chain of calls has 512 bytes of stack in all.
 */
static __noinline bool list_thread(struct seq_file *output, struct task_struct *task,
				   struct thread_state *state)
{
	__u64 end_ns = live.trace_end_ns ? live.trace_end_ns + live.queue_clock_offset_ns
					 : clock_anywhere();
	__u64 began_ns = state->began_ns, arguments[3];
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own = pid_at_level(pid, BPF_CORE_READ(pid, level));
	struct listed_thread listed = { .own_tid = BPF_CORE_READ(own, nr),
					.pid_namespace = BPF_CORE_READ(own, ns, ns.inum) };

	identify_thread(&listed.thread, task, state->target);
	if (state->phase == PHASE_BLOCKED && began_ns < end_ns) {
		read_arguments(task, arguments);
		listed.wait_id = state->stack_id;
		listed.age_ns = end_ns - began_ns;
		listed.futex_address = arguments[0];
		listed.futex_word = arguments[2];
		listed.object = account_of(state)->call.object;
		note_mutex_owner(&listed, task);
	}
	return bpf_seq_write(output, &listed, sizeof(listed)) == 0;
}

SEC("iter/task")
int sched_settle_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread_state *state = task ? state_of(task, NO_TARGET) : NULL;

	if (settings.wants_wait_facts && live.is_interval_end && state &&
	    !list_thread(context->meta->seq, task, state))
		return 0;
	if (settings.times_running && live.is_interval_end && task)
		count_thread(task, state);
	if (!state)
		return 0;

	__u64 now_ns = clock_anywhere();
	__u32 phase = state->phase;

	if (phase == PHASE_RUNNING)
		settle_running(task, state, now_ns);
	else if (phase == PHASE_RUNNABLE && settings.times_queues)
		settle_runnable(task, state, runnable_until_ns(task, now_ns), false);
	else if (phase == PHASE_BLOCKED && settings.blocked_states)
		settle_blocked(state, blocked_until_ns(task, state, now_ns), false);
	return 0;
}
