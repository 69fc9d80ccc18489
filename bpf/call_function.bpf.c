/*
 * For --syscall: probes on the kernel's functions for the chosen calls, which cost all other calls
 * nothing. src/capture/call_functions.c says where they go.
 */
#include "bpf/call_state.h"

static __noinline void enter_function(void)
{
	enter_call(NULL, call_number(user_registers(bpf_get_current_task_btf())),
		   ENDED_IN_FUNCTION);
}

static __noinline void leave_function(long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call_state *state = find_state(task);

	if (state && state->phase == PHASE_IN_CALL)
		return_from_call(NULL, task, state, result, ENDED_IN_FUNCTION);
}

/* A denied call never reaches its function. Only threads that have a filter come here. */
static __always_inline void take_verdict(__u64 verdict)
{
	if (settings.seccomp_says_permitted ? (__u8)verdict : !(__u32)verdict)
		return;

	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *registers = user_registers(task);

	count_denied(task, call_number(registers), call_result(registers));
}

/* For every call, but only while some from before the trace are open: no probe saw them begin. */
static __always_inline void leave_earlier_call(long result)
{
	struct call_state *state = find_state(bpf_get_current_task_btf());

	/* So that syscall_find_earlier does not open a call that has just returned. */
	if (state && state->phase == PHASE_UNKNOWN)
		state->phase = PHASE_BETWEEN_CALLS;
	else if (state && state->before_trace)
		leave_function(result);
}

/* A program is loaded for one function, so there are MAX_CALL_FUNCTIONS of each. */
#define HOOK(index)                                                                       \
	SEC("fentry")                                                                     \
	int call_function_enter_##index(void *context)                                    \
	{                                                                                 \
		enter_function();                                                         \
		return 0;                                                                 \
	}                                                                                 \
	SEC("fexit")                                                                      \
	int BPF_PROG(call_function_leave_##index, struct pt_regs *registers, long result) \
	{                                                                                 \
		leave_function(result);                                                   \
		return 0;                                                                 \
	}

HOOK(0)
HOOK(1)
HOOK(2)
HOOK(3)
HOOK(4)
HOOK(5)
HOOK(6)
HOOK(7)
HOOK(8)
HOOK(9)
HOOK(10)
HOOK(11)

SEC("fexit")
int call_function_denial(void *context)
{
	__u64 verdict = 0;

	bpf_get_func_ret(context, &verdict);
	take_verdict(verdict);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(call_function_earlier, struct pt_regs *registers, long result)
{
	leave_earlier_call(result);
	return 0;
}

/* In place of all those where they can be preempted. One kprobe serves any number of functions. */

SEC("kprobe.multi")
int call_kprobe_enter(struct pt_regs *at)
{
	enter_function();
	return 0;
}

SEC("kretprobe.multi")
int call_kprobe_leave(struct pt_regs *at)
{
	leave_function(call_result(at));
	return 0;
}

SEC("kretprobe.multi")
int call_kprobe_denial(struct pt_regs *at)
{
	take_verdict(call_result(at));
	return 0;
}

SEC("tracepoint")
int call_kprobe_earlier(struct call_event *event)
{
	leave_earlier_call(event->result);
	return KEEP_EVENT;
}
