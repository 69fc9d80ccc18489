/* Keeps a --pid target up to date as it forks, and adopts the program that the tracer starts. */
#include "bpf/scope.h"

/* The tracer's pid of each process given with --pid, to its target. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_TARGETS);
	__type(key, __u32);
	__type(value, __u32);
} pid_targets SEC(".maps");

static __always_inline void count_alive(struct pid_mark *mark, __u32 alive)
{
	__u32 target = mark->target;

	if (__sync_lock_test_and_set(&mark->counted_alive, alive) != alive && target <= MAX_TARGETS)
		__sync_fetch_and_add(&live.threads_alive[target], alive ? 1 : -1);
}

static __always_inline struct pid_mark *make_mark(struct task_struct *task)
{
	struct pid_mark *mark =
		bpf_task_storage_get(&scope_marks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!mark)
		count_loss(LOSS_CHILD_NOT_FOLLOWED);
	return mark;
}

SEC("iter/task")
int pid_mark_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	__u32 pid = pid_for_tracer(BPF_CORE_READ(task, group_leader, thread_pid));
	__u32 *target = bpf_map_lookup_elem(&pid_targets, &pid);
	struct pid_mark *mark = target ? make_mark(task) : NULL;

	if (!mark || mark->target)
		return 0;
	mark->target = *target;
	count_alive(mark, true);
	/* Checked last: the thread may have passed pid_exit just before it was marked. */
	if (*(volatile unsigned int *)&task->flags & PF_EXITING)
		count_alive(mark, false);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(pid_fork, struct task_struct *parent, struct task_struct *child)
{
	struct pid_mark *inherited = bpf_task_storage_get(&scope_marks, parent, NULL, 0);
	__u32 target = inherited ? inherited->target : NO_TARGET;
	__u32 target_after_exec = parent->pid == tracer_thread ? live.adopting_target : NO_TARGET;
	struct pid_mark *mark = target || target_after_exec ? make_mark(child) : NULL;

	if (!mark)
		return 0;
	mark->target = target;
	mark->target_after_exec = target_after_exec;
	if (target)
		count_alive(mark, true);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(pid_exec, struct task_struct *task)
{
	struct pid_mark *mark = bpf_task_storage_get(&scope_marks, task, NULL, 0);

	if (mark && !mark->target) {
		mark->target = mark->target_after_exec;
		count_alive(mark, true);
	}
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(pid_exit, struct task_struct *task)
{
	struct pid_mark *mark = bpf_task_storage_get(&scope_marks, task, NULL, 0);

	if (mark)
		count_alive(mark, false);
	return 0;
}
