/* All that differs between the processors. */
#pragma once

#include "bpf/ring.h"
#include "bpf/stack_types.h"

#define NO_CALL (-1)
#define CALL_UNKNOWN (-2)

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

static __always_inline long call_result(struct pt_regs *registers)
{
	return registers->ax;
}

/* The entry code puts -ENOSYS where the result will go. */
static __always_inline __s32 call_in_progress(struct task_struct *task)
{
	struct pt_regs *registers = user_registers(task);

	return (long)registers->ax == -ENOSYS ? call_number(registers) : NO_CALL;
}

static __always_inline void read_arguments(struct task_struct *task, __u64 arguments[3])
{
	struct pt_regs *from = user_registers(task);

	arguments[0] = from->di, arguments[1] = from->si, arguments[2] = from->dx;
}

static __always_inline __u64 fifth_argument(struct task_struct *task)
{
	return user_registers(task)->r8;
}

/* Of the kernel function that a kprobe is at; `index` is a constant below 4. */
static __always_inline __u64 kprobe_argument(struct pt_regs *at, int index)
{
	return index == 0 ? at->di : index == 1 ? at->si : index == 2 ? at->dx : at->cx;
}

static __always_inline __s32 restart_call_number(enum call_abi abi)
{
	return abi == ABI_COMPAT ? 0 : 219;
}

static __always_inline bool runs_32_bit_code(struct task_struct *task)
{
	struct pt_regs *registers = user_registers(task);
	__u16 segment;

	bpf_core_read(&segment, sizeof(segment), &registers->cs);
	return segment == USER32_CS;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* The one that gcc lets PHP reserve for its instruction pointer. */
static __always_inline __u64 reserved_register(struct task_struct *task)
{
	return user_registers(task)->r15;
}

static __always_inline void read_registers(struct task_struct *task, __u64 to[REGISTER_COUNT])
{
	struct pt_regs *from = user_registers(task);

	to[0] = from->ax, to[1] = from->dx, to[2] = from->cx, to[3] = from->bx;
	to[4] = from->si, to[5] = from->di, to[6] = from->bp, to[7] = from->sp;
	to[8] = from->r8, to[9] = from->r9, to[10] = from->r10, to[11] = from->r11;
	to[12] = from->r12, to[13] = from->r13, to[14] = from->r14, to[15] = from->r15;
	to[REGISTER_IP] = from->ip;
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

static __always_inline long call_result(struct pt_regs *registers)
{
	return registers->regs[0];
}

/* The number outlives the call until the next interrupt, so a thread that runs may have left it. */
static __always_inline __s32 call_in_progress(struct task_struct *task)
{
	__s32 number = call_number(user_registers(task));

	return number != NO_CALL && task->__state == TASK_RUNNING ? CALL_UNKNOWN : number;
}

static __always_inline __u64 fifth_argument(struct task_struct *task)
{
	return user_registers(task)->regs[4];
}

#define kprobe_argument(at, index) ((at)->regs[index])

static __always_inline __s32 restart_call_number(enum call_abi abi)
{
	return abi == ABI_COMPAT ? 0 : 128;
}

static __always_inline bool runs_32_bit_code(struct task_struct *task)
{
	return call_abi(task) == ABI_COMPAT;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline __u64 reserved_register(struct task_struct *task)
{
	return user_registers(task)->regs[28];
}

/* The kernel keeps them in DWARF's order. */
static __always_inline void read_registers(struct task_struct *task, __u64 to[REGISTER_COUNT])
{
	bpf_probe_read_kernel(to, REGISTER_COUNT * WORD_SIZE, user_registers(task));
}

static __always_inline void read_arguments(struct task_struct *task, __u64 arguments[3])
{
	struct pt_regs *from = user_registers(task);

	arguments[0] = from->orig_x0, arguments[1] = from->regs[1], arguments[2] = from->regs[2];
}

#endif
