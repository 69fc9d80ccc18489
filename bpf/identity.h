/* Who a task is: its pids as the tracer sees them, its names and its namespaces. */
#pragma once

#include "bpf/ring.h"

extern __u32 tracer_pid_level;
extern __u64 tracer_pidns;
extern __u32 client_pid_level;

/* Who an exiting task was: by its last switch, it has no pids and no namespaces. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_identity);
} exiting_threads __weak SEC(".maps");

/* The struct pid has one number for each namespace from the machine's down to the task's own. */
static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

static __always_inline __u32 pid_in(struct pid *pid, __u32 level, __u64 namespace)
{
	struct upid *number = pid_at_level(pid, level);

	if (BPF_CORE_READ(pid, level) < level || (__u64)BPF_CORE_READ(number, ns) != namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

static __always_inline __u32 pid_for_tracer(struct pid *pid)
{
	return pid_in(pid, tracer_pid_level, tracer_pidns);
}

static __always_inline struct pid_namespace *pid_namespace_of(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own = pid_at_level(pid, BPF_CORE_READ(pid, level));

	return BPF_CORE_READ(own, ns);
}

/* 0 for a kind that the kernel is built without, and in a task that has almost exited. */
#define proxied_inode(task, field)                              \
	(bpf_core_field_exists(struct nsproxy, field)           \
		 ? BPF_CORE_READ(task, nsproxy, field, ns.inum) \
		 : 0)

static __always_inline __u32 namespace_inode(struct task_struct *task, enum namespace_kind kind)
{
	struct pid_namespace *pids;

	switch (kind) {
	case NAMESPACE_PID:
		pids = pid_namespace_of(task);
		return BPF_CORE_READ(pids, ns.inum);
	case NAMESPACE_CGROUP:
		return proxied_inode(task, cgroup_ns);
	case NAMESPACE_MNT:
		return proxied_inode(task, mnt_ns);
	case NAMESPACE_NET:
		return proxied_inode(task, net_ns);
	case NAMESPACE_IPC:
		return proxied_inode(task, ipc_ns);
	case NAMESPACE_UTS:
		return proxied_inode(task, uts_ns);
	case NAMESPACE_TIME:
		return proxied_inode(task, time_ns);
	default:
		return BPF_CORE_READ(task, real_cred, user_ns, ns.inum);
	}
}

/* Writes one field after the other, so that whoever reads meanwhile sees none that is blank. */
static __always_inline void identify_thread(struct thread_identity *thread,
					    struct task_struct *task, __u32 target)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct pid *process = BPF_CORE_READ(leader, thread_pid);
	struct upid *own = pid_at_level(process, BPF_CORE_READ(process, level));

	thread->target = target;
	thread->pid = pid_for_tracer(process);
	thread->tid = pid_for_tracer(BPF_CORE_READ(task, thread_pid));
	thread->container_pid = BPF_CORE_READ(own, nr);
	thread->shown_pid = rare(client_pid) ? pid_in(process, client_pid_level, live.client_pidns)
					     : thread->pid;
	thread->shown_tid = rare(client_pid) ? pid_in(BPF_CORE_READ(task, thread_pid),
						      client_pid_level, live.client_pidns)
					     : thread->tid;
	thread->birth = BPF_CORE_READ(leader, start_time);
	thread->cgroup_namespace = namespace_inode(task, NAMESPACE_CGROUP);
	thread->start_ns = BPF_CORE_READ(task, start_time);
	BPF_CORE_READ_INTO(&thread->comm, task, comm);
	BPF_CORE_READ_INTO(&thread->process_comm, leader, comm);
}

static __always_inline const struct thread_identity *identity_at_exit(struct task_struct *task)
{
	return rare(split) && task->flags & PF_EXITING
		       ? bpf_task_storage_get(&exiting_threads, task, NULL, 0)
		       : NULL;
}

/* For results that can be split, where what a thread does as it exits must stay its own. */
static __always_inline void identify_even_exiting(struct thread_identity *thread,
						  struct task_struct *task, __u32 target)
{
	const struct thread_identity *last = identity_at_exit(task);

	if (last) {
		*thread = *last;
		thread->target = target;
	} else {
		identify_thread(thread, task, target);
	}
}

/* What its sums are kept under, within its target: see enum split. */
static __always_inline __u64 split_id_of(struct task_struct *task)
{
	if (rare(split) == SPLIT_CGROUP_NAMESPACE) {
		const struct thread_identity *last = identity_at_exit(task);

		return last ? last->cgroup_namespace : namespace_inode(task, NAMESPACE_CGROUP);
	}
	if (rare(split) != SPLIT_THREAD)
		task = task->group_leader;
	return task->start_time << 22 ^ task->pid;
}

/* A global function takes no kernel pointer, and the verifier does not let one be cast. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}
