/*
 * Times a system call from entry to exit. The number and the ABI are saved at entry, since
 * rt_sigreturn and execve change them. A call that a signal interrupts stays open until it is
 * known what the program sees: EINTR, or the same call resumed.
 */
#pragma once

#include "bpf/arch.h"
#include "bpf/histogram.h"
#include "bpf/stack_copy.h"

/* The start of raw_syscalls:sys_enter and sys_exit. Only the latter has the result. */
struct call_event {
	__u64 header;
	long number;
	long result;
};

enum call_phase {
	/* Nothing is known, so the next exit is passed over: a new child's, or one not chosen. */
	PHASE_UNKNOWN,
	PHASE_BETWEEN_CALLS,
	PHASE_IN_CALL,
	PHASE_INTERRUPTED,
};

struct call_state {
	__u64 start_ns;
	__u64 interrupted_ns;
	__s32 number;
	__u32 target;
	__u32 phase;
	__u16 restart_code;
	__u8 abi;
	bool before_trace;
	__u8 exec_count;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call_state);
} syscall_states __weak SEC(".maps");

/* One for each program that can end a call, since one can preempt another. */
enum ending {
	ENDED_BY_RETURN,
	ENDED_BY_SIGNAL,
	/* At these the thread has left the place of the call. */
	ENDED_BY_NEXT_CALL,
	ENDED_BY_THREAD_EXIT,
	ENDING_COUNT,
	/* In call_function.bpf.c, which lists no slow calls and so needs no buffer. */
	ENDED_IN_FUNCTION,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, ENDING_COUNT);
	__type(key, __u32);
	__type(value, struct stack_buffer);
} slow_call_buffers __weak SEC(".maps");

static __always_inline bool is_chosen(enum call_abi abi, __u32 number)
{
	__u64 index = number;

	if (!settings.choose_calls)
		return true;
	/* Or the compiler checks one copy, and indexes with another that the verifier distrusts. */
	barrier_var(index);
	return index < MAX_CHOSEN_CALL && settings.chosen_calls[abi & 1][index];
}

static __always_inline struct call_state *find_state(struct task_struct *task)
{
	/* Most threads have no storage of any kind, which saves bystanders the helper call. */
	return task->bpf_storage ? bpf_task_storage_get(&syscall_states, task, NULL, 0) : NULL;
}

static __always_inline struct call_state *make_state(struct task_struct *task)
{
	__u64 create = BPF_LOCAL_STORAGE_GET_F_CREATE;

	/* The first try fails if move.bpf.c, on another CPU, is making this task's storage too. */
	return bpf_task_storage_get(&syscall_states, task, NULL, create)
		       ?: bpf_task_storage_get(&syscall_states, task, NULL, create);
}

static __always_inline void describe_open_call(struct open_call *call, struct task_struct *task,
					       const struct call_state *state, __u64 now_ns)
{
	call->header = (struct event){ EVENT_EARLIER_CALL, sizeof(*call), now_ns };
	identify_thread(&call->thread, task, state->target);
	call->age_ns = now_ns > state->start_ns ? now_ns - state->start_ns : 0;
	call->number = state->number;
	call->abi = state->abi;
	call->before_trace = state->before_trace;
}

static __noinline void send_earlier_call(struct task_struct *task, const struct call_state *state,
					 __u64 end_ns)
{
	struct open_call call;

	describe_open_call(&call, task, state, end_ns);
	ring_send(&call.header, sizeof(call));
}

static __always_inline void send_slow_call(void *context, struct task_struct *task,
					   struct call_state *state, __u64 duration_ns, __u16 error,
					   enum ending ending)
{
	enum script_caller caller =
		ending == ENDED_BY_RETURN ? SCRIPT_CALLER_RETURN : SCRIPT_CALLER_SIGNAL;
	__u32 index = ending;
	struct stack_buffer *buffer = bpf_map_lookup_elem(&slow_call_buffers, &index);

	if (!buffer)
		return;
	begin_stack(buffer, EVENT_SLOW_CALL, task, state->target);
	buffer->event.call.duration_ns = duration_ns;
	buffer->event.call.number = state->number;
	buffer->event.call.abi = state->abi;
	buffer->event.call.error = error;
	/*
	 * After execve and rt_sigreturn the registers are somebody else's. arm64 also forgets the
	 * number before it delivers a signal.
	 */
	if (ending <= ENDED_BY_SIGNAL && has_user_stack(task) &&
	    state->exec_count == (__u8)task->self_exec_id &&
	    (ending == ENDED_BY_SIGNAL || call_number(user_registers(task)) != NO_CALL)) {
		walk_user_stack(buffer, task, context, caller);
		send_stack(buffer, task, context, caller);
	} else {
		buffer->event.end = WALK_UNREADABLE;
		ring_send(&buffer->event.header, sizeof(buffer->event));
	}
}

static __always_inline void finish_call(void *context, struct task_struct *task,
					struct call_state *state, __u64 end_ns, __u16 error,
					enum ending ending)
{
	state->phase = PHASE_BETWEEN_CALLS;
	if (!live.tracing || (settings.errors_only && !error))
		return;
	if (state->before_trace) {
		send_earlier_call(task, state, end_ns);
		return;
	}

	struct cell_key key = { .number = state->number,
				.target = state->target,
				.error = error,
				.flags = state->abi == ABI_COMPAT ? CELL_COMPAT : 0 };

	__u64 duration_ns = end_ns - state->start_ns;

	histogram_add(&key, task, duration_ns);
	if (ending != ENDED_IN_FUNCTION && rare(slower_than_ns) &&
	    duration_ns >= rare(slower_than_ns))
		send_slow_call(context, task, state, duration_ns, error, ending);
}

static __always_inline void finish_interrupted(void *context, struct task_struct *task,
					       struct call_state *state, __u16 error,
					       enum ending ending)
{
	finish_call(context, task, state, state->interrupted_ns, error, ending);
}

static __always_inline void enter_call(void *context, long number, enum ending ending)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 target = scope_target(task);

	if (!target) {
		/* If this call brings it back into scope, its exit must not look like a denial. */
		struct call_state *earlier = task->seccomp.mode ? find_state(task) : NULL;

		if (earlier)
			earlier->phase = PHASE_UNKNOWN;
		return;
	}

	enum call_abi abi = call_abi(task);
	struct call_state *state = make_state(task);

	if (!state) {
		if (live.tracing && is_chosen(abi, number))
			count_loss(LOSS_THREAD_STATE);
		return;
	}
	if (state->phase == PHASE_INTERRUPTED) {
		/* No handler ran: the thread was stopped or frozen, and its call goes on. */
		if (number == state->number || number == restart_call_number(abi)) {
			state->phase = PHASE_IN_CALL;
			return;
		}
		finish_interrupted(context, task, state, 0, ending);
	} else if (state->phase == PHASE_IN_CALL && !state->before_trace && live.tracing) {
		/* The last call's exit did not reach this state. */
		count_loss(kernel_withholds_storage() ? LOSS_THREAD_STATE : LOSS_PROBE_SKIPPED);
	}
	if (!is_chosen(abi, number)) {
		state->phase = PHASE_UNKNOWN;
		return;
	}
	state->number = number;
	state->abi = abi;
	state->target = target;
	state->before_trace = !live.tracing;
	if (rare(slower_than_ns))
		state->exec_count = task->self_exec_id;
	state->start_ns = bpf_ktime_get_ns();
	/* syscall_list_open reads this from another CPU. */
	barrier();
	state->phase = PHASE_IN_CALL;
}

static __always_inline __u16 error_of(long result, enum call_abi abi)
{
	if (abi == ABI_COMPAT)
		result = (int)result;
	return result < 0 && result >= -MAX_ERRNO ? -result : 0;
}

/* Seccomp answers before the entry tracepoint, so there is no time to give. */
static __noinline void count_denied(struct task_struct *task, __s32 number, long result)
{
	enum call_abi abi = call_abi(task);
	struct cell_key key = { .number = number,
				.target = scope_target(task),
				.error = error_of(result, abi),
				.flags = CELL_DENIED | (abi == ABI_COMPAT ? CELL_COMPAT : 0) };

	if (live.tracing && key.target && is_chosen(abi, number) &&
	    (key.error || !settings.errors_only))
		histogram_add(&key, task, 0);
}

/* For a state that is in a call. */
static __always_inline void return_from_call(void *context, struct task_struct *task,
					     struct call_state *state, long result,
					     enum ending ending)
{
	__u64 now_ns = bpf_ktime_get_ns();
	__u16 error = error_of(result, state->abi);

	if (error) {
		if (call_number(user_registers(task)) == NO_CALL && state->number != NO_CALL) {
			/* rt_sigreturn: the result is a register of the interrupted code. */
			error = 0;
		} else if (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK) {
			state->interrupted_ns = now_ns;
			state->restart_code = error;
			state->phase = PHASE_INTERRUPTED;
			return;
		}
	}
	finish_call(context, task, state, now_ns, error, ending);
}
