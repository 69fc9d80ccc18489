/* All that differs between the processors. */
#pragma once

#include "bpf/ring.h"

#define NO_CALL (-1)

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

#if defined(__TARGET_ARCH_x86)

/* A property of the call, not of the program: `int 0x80` makes a 32-bit call from anywhere. */
static __always_inline enum call_abi call_abi(struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT ? ABI_COMPAT : ABI_NATIVE;
}

static __always_inline __s32 call_number(struct pt_regs *registers)
{
	return registers->orig_ax;
}

/* The entry code puts -ENOSYS where the result will go. */
static __always_inline __s32 call_in_progress(struct task_struct *task)
{
	struct pt_regs *registers = user_registers(task);

	return (long)registers->ax == -ENOSYS ? call_number(registers) : NO_CALL;
}

static __always_inline __s32 restart_call_number(enum call_abi abi)
{
	return abi == ABI_COMPAT ? 0 : 219;
}

#else

static __always_inline enum call_abi call_abi(struct task_struct *task)
{
	return task->thread_info.flags & (1 << TIF_32BIT) ? ABI_COMPAT : ABI_NATIVE;
}

static __always_inline __s32 call_number(struct pt_regs *registers)
{
	return registers->syscallno;
}

/* The number outlives the call, so it means nothing in a thread that runs. */
static __always_inline __s32 call_in_progress(struct task_struct *task)
{
	return task->__state == TASK_RUNNING ? NO_CALL : call_number(user_registers(task));
}

static __always_inline __s32 restart_call_number(enum call_abi abi)
{
	return abi == ABI_COMPAT ? 0 : 128;
}

#endif
