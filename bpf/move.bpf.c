/*
 * Reports threads that change target or namespace. No tracepoint tells of setns() or unshare(),
 * so each thread's place is remembered, and compared whenever it forks, runs exec, exits or is
 * moved, and once a second. Events are attributed by scope.h, and never wait for this.
 */
#include "bpf/scope.h"

struct place {
	__u64 cgroups;
	__u64 namespaces; /* a hash */
	__u32 target;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct place);
} move_places SEC(".maps");

/* `place` is all zeros for a thread that was in no target. */
__noinline int move_compare(__u64 task_address, struct place *place, __u32 target, bool is_new)
{
	struct task_struct *task = (void *)task_address;
	struct move_event event = { .header = { .type = EVENT_MOVE,
						.time_ns = bpf_ktime_get_ns() } };
	struct place now = { .cgroups = (__u64)BPF_CORE_READ(task, cgroups), .target = target };

#pragma unroll
	for (int kind = 0; kind < NAMESPACE_COUNT; kind++) {
		event.namespaces[kind] = namespace_inode(task, kind);
		now.namespaces = (now.namespaces + event.namespaces[kind]) * SALT_STEP;
	}
	if (!place || !event.namespaces[NAMESPACE_MNT])
		return 0;
	event.from_target = place->target;
	event.has_new_namespaces = now.namespaces != place->namespaces;
	if (live.tracing && !is_new &&
	    (event.has_new_namespaces ||
	     (target != place->target && now.cgroups != place->cgroups))) {
		identify_thread(&event.thread, task, target);
		ring_send(&event.header, sizeof(event));
	}
	*place = target ? now : (struct place){};
	return 0;
}

static __always_inline void compare(struct task_struct *task, bool is_new)
{
	__u32 target = task->flags & PF_KTHREAD ? NO_TARGET : scope_place(task);
	struct place *place = NULL;

	if (target)
		place = bpf_task_storage_get(&move_places, task, NULL,
					     BPF_LOCAL_STORAGE_GET_F_CREATE);
	else if (task->bpf_storage)
		place = bpf_task_storage_get(&move_places, task, NULL, 0);
	if (place && (target || place->target))
		move_compare(address_of(task), place, target, is_new);
}

SEC("iter/task")
int move_check_all(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && !(task->flags & PF_EXITING))
		compare(task, false);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(move_attach, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	compare(task, false);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(move_fork, struct task_struct *parent, struct task_struct *child)
{
	compare(parent, false);
	compare(child, true);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(move_exec, struct task_struct *task)
{
	compare(task, false);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(move_exit, struct task_struct *task)
{
	compare(task, false);
	return 0;
}
