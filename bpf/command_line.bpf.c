/* Sends the command line of each process that starts, since it may be gone before anyone asks. */
#include "bpf/scope.h"

/* The arguments are read from the running task, of which a new child is a copy. */
static __always_inline void send_command_line(struct task_struct *task)
{
	__u32 target = task->pid == task->tgid && task->mm ? scope_place(task) : NO_TARGET;

	if (!target)
		return;

	struct command_line_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);
	__u64 start = task->mm->arg_start, size = task->mm->arg_end - start;

	if (!event) {
		count_loss(LOSS_RING_FULL);
		return;
	}
	event->header = (struct event){ EVENT_COMMAND_LINE, sizeof(*event), bpf_ktime_get_ns() };
	identify_thread(&event->thread, task, target);
	event->size = size;
	barrier_var(size);
	if (size > COMMAND_LINE_SIZE)
		size = COMMAND_LINE_SIZE;
	barrier_var(size);
	if (bpf_probe_read_user(event->arguments, size, (void *)start))
		bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(event, ring_wakeup(0, false));
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(command_line_exec, struct task_struct *task)
{
	send_command_line(task);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(command_line_fork, struct task_struct *parent, struct task_struct *child)
{
	send_command_line(child);
	return 0;
}
