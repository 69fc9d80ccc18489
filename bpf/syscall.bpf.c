/* The probes that see every system call on the machine, and those for its rarer turns. */
#include "bpf/call_state.h"

static __always_inline void leave_call(void *context, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_state *state = find_state(task);

	if (!state)
		return;
	if (state->phase == PHASE_IN_CALL)
		return_from_call(context, task, state, result, ENDED_BY_RETURN);
	else if (state->phase == PHASE_BETWEEN_CALLS && task->seccomp.mode)
		count_denied(task, call_number(user_registers(task)), result);
	else if (state->phase == PHASE_UNKNOWN)
		state->phase = PHASE_BETWEEN_CALLS;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(syscall_enter, struct pt_regs *registers, long number)
{
	enter_call(ctx, number, ENDED_BY_NEXT_CALL);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(syscall_exit, struct pt_regs *registers, long result)
{
	leave_call(ctx, result);
	return 0;
}

/* In place of those two where they can be preempted: see src/kernel/call_events.h. */
SEC("tracepoint")
int call_event_enter(struct call_event *event)
{
	enter_call(event, event->number, ENDED_BY_NEXT_CALL);
	return KEEP_EVENT;
}

SEC("tracepoint")
int call_event_exit(struct call_event *event)
{
	leave_call(event, event->result);
	return KEEP_EVENT;
}

SEC("tp_btf/signal_deliver")
int BPF_PROG(syscall_signal, int signal, void *information, struct k_sigaction *action)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_state *state = find_state(task);

	if (!state || state->phase != PHASE_INTERRUPTED ||
	    (unsigned long)BPF_CORE_READ(action, sa.sa_handler) <= SIG_IGN)
		return 0;

	/* The rule of the kernel's handle_signal(). */
	bool restarts = state->restart_code == ERESTARTNOINTR ||
			(state->restart_code == ERESTARTSYS &&
			 BPF_CORE_READ(action, sa.sa_flags) & SA_RESTART);

	finish_interrupted(ctx, task, state, restarts ? 0 : EINTR, ENDED_BY_SIGNAL);
	return 0;
}

/*
 * When another tracer attaches to a call's function or leaves it, the kernel drops the probe on
 * the return of the calls that are under way.
 */
static __always_inline void give_up_if_returned(struct task_struct *task, struct call_state *state)
{
	volatile struct call_state *now = state;
	__u64 start_ns = now->start_ns;

	if (live.hooks_call_functions && now->phase == PHASE_IN_CALL && !now->before_trace &&
	    call_in_progress(task) != now->number && now->start_ns == start_ns &&
	    __sync_val_compare_and_swap(&state->phase, PHASE_IN_CALL, PHASE_UNKNOWN) ==
		    PHASE_IN_CALL)
		count_loss(LOSS_PROBE_SKIPPED);
}

/* A call that a fatal signal cut short has still taken its time. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(syscall_thread_exit, struct task_struct *task)
{
	struct call_state *state = find_state(task);

	if (state && state->phase == PHASE_INTERRUPTED)
		finish_interrupted(ctx, task, state, 0, ENDED_BY_THREAD_EXIT);
	else if (state)
		give_up_if_returned(task, state);
	return 0;
}

/* So that a child's first call is counted even if seccomp denies it. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(syscall_fork, struct task_struct *parent, struct task_struct *child)
{
	if (child->seccomp.mode && (find_state(parent) || scope_target(child)))
		make_state(child);
	return 0;
}

/* How long a sleeping thread has not run: its call is at least that old. */
static __always_inline __u64 asleep_ns(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->se.cfs_rq) || task->__state == TASK_RUNNING)
		return 0;

	struct task_struct *tracer = bpf_get_current_task_btf();
	struct rq *queue = BPF_CORE_READ(task, se.cfs_rq, rq);
	__u64 last_ran_ns = task->se.exec_start;
	__s64 by_queue_ns = BPF_CORE_READ(queue, clock_task) - last_ran_ns;
	/* An idle CPU's clock stands still. */
	__s64 lag_ns = BPF_CORE_READ(tracer, se.cfs_rq, rq, clock) - BPF_CORE_READ(queue, clock);

	if (!last_ran_ns || by_queue_ns < 0 || by_queue_ns + lag_ns < 0)
		return 0;
	return by_queue_ns + lag_ns;
}

/* Runs once, before `tracing` is set, for the calls whose entry no probe saw. */
SEC("iter/task")
int syscall_find_earlier(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))
		return 0;

	__u32 target = scope_target(task);
	struct call_state *state = target ? make_state(task) : NULL;

	if (!state || state->phase != PHASE_UNKNOWN)
		return 0;

	__s32 number = call_in_progress(task);
	enum call_abi abi = call_abi(task);
	__u32 phase = PHASE_BETWEEN_CALLS;

	if (number != NO_CALL) {
		if (number == CALL_UNKNOWN || !is_chosen(abi, number))
			return 0;
		state->number = number;
		state->abi = abi;
		state->target = target;
		state->before_trace = true;
		state->start_ns = bpf_ktime_get_ns() - asleep_ns(task);
		phase = PHASE_IN_CALL;
	}
	/* If the thread has met a probe meanwhile, it knows better. */
	__sync_val_compare_and_swap(&state->phase, PHASE_UNKNOWN, phase);
	return 0;
}

SEC("iter/task")
int syscall_list_open(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & PF_EXITING)
		return 0;

	struct call_state *state = find_state(task);
	struct open_call call;

	if (state)
		give_up_if_returned(task, state);
	if (state && state->phase >= PHASE_IN_CALL) {
		describe_open_call(&call, task, state, bpf_ktime_get_ns());
		bpf_seq_write(context->meta->seq, &call, sizeof(call));
	}
	return 0;
}
