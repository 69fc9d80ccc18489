/*
 * Whether a sleeping thread waits for one of the kernel's mutexes or semaphores. The stack that the
 * kernel gives for another task leaves out the scheduler's functions, and the locks' are among
 * those. But each of them links a waiter into the lock's list, and keeps it in its own frame.
 */
#pragma once

#include "bpf/stack_types.h"
#include "bpf/identity.h"

/* More than the frames of the scheduler and of a lock take. */
#define MAX_HIDDEN_WORDS 128

/* A waiter is its list's links followed by the task. Other queues have the task before them. */
struct around_waiter {
	__u64 before[2];
	struct list_head *next, *previous;
	__u64 task;
};

static __always_inline __u64 sleeping_sp(struct task_struct *task)
{
#if UNWIND_X86
	return BPF_CORE_READ(task, thread.sp);
#else
	return BPF_CORE_READ(task, thread.cpu_context.sp);
#endif
}

/* `first_return` is the innermost address that the kernel gave. Global, for the verifier's sake. */
__noinline int wait_is_on_kernel_lock(__u64 task_address, __u64 first_return)
{
	__u64 at = sleeping_sp((void *)task_address);
	struct task_struct *task = (void *)task_address;
	struct around_waiter found;

	/* Newer kernels say so for a mutex, where what is left on a stack cannot mislead. */
	if (bpf_core_field_exists(task->blocked_on) && BPF_CORE_READ(task, blocked_on))
		return true;
	for (int word = 0; word < MAX_HIDDEN_WORDS; word++, at += WORD_SIZE) {
		if (bpf_probe_read_kernel(&found, sizeof(found),
					  (void *)(at - sizeof(found.before))) ||
		    without_signature((__u64)found.next) == without_signature(first_return))
			break;

		struct list_head *next = found.next, *previous = found.previous;

		/* What an earlier wait left on the stack is in no list. */
		if (found.task == task_address && found.before[0] != task_address &&
		    found.before[1] != task_address && (__u64)BPF_CORE_READ(next, prev) == at &&
		    (__u64)BPF_CORE_READ(previous, next) == at)
			return true;
	}
	return false;
}
