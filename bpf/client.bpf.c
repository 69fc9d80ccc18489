/* For `serve`: who the client is, and whether a task is within its boundary. */
#include "bpf/scope.h"

#define DUMPABLE_MASK 3
#define DUMPABLE_BY_OWNER 1

__u32 client_pid_level = 0;
__u64 client_root = 0;

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup *cgroup =
		settings.boundary.hierarchy
			? (void *)scope_find_named_cgroup((__u64)set, settings.boundary.hierarchy)
			: BPF_CORE_READ(set, dfl_cgrp);
	struct cgroup **ancestors = (void *)cgroup + bpf_core_field_offset(cgroup->ancestors);
	__u32 depth = BPF_CORE_READ(cgroup, level);

	for (__u32 level = 1; level <= MAX_CGROUP_DEPTH && level <= depth; level++) {
		struct cgroup *ancestor;

		bpf_probe_read_kernel(&ancestor, sizeof(ancestor), &ancestors[level]);
		if (BPF_CORE_READ(ancestor, kn, id) == settings.boundary.cgroup_id)
			return true;
	}
	return false;
}

static __always_inline bool is_in_pid_namespace(struct task_struct *task)
{
	struct pid_namespace *namespace = pid_namespace_of(task);

	for (int depth = 0; depth < MAX_NAMESPACE_DEPTH && namespace; depth++) {
		if (BPF_CORE_READ(namespace, ns.inum) == settings.boundary.pid_namespace)
			return true;
		namespace = BPF_CORE_READ(namespace, parent);
	}
	return false;
}

/* Not after a setuid, setgid or unreadable program was run, nor if it has asked not to be. */
static __always_inline bool is_dumpable(struct task_struct *task)
{
	struct task_struct___with_exec_state *newest = (void *)task;
	struct mm_struct *memory = BPF_CORE_READ(task, mm);
	struct mm_struct___with_flag_bitmap *newer = (void *)memory;
	unsigned long flags = 0;

	if (bpf_core_field_exists(newest->exec_state))
		flags = BPF_CORE_READ(newest, exec_state, dumpable);
	else if (bpf_core_field_exists(memory->flags))
		flags = BPF_CORE_READ(memory, flags);
	else if (bpf_core_field_exists(newer->flags))
		bpf_core_read(&flags, sizeof(flags), &newer->flags);
	return (flags & DUMPABLE_MASK) == DUMPABLE_BY_OWNER;
}

static __always_inline bool is_owned(struct task_struct *task)
{
	const struct cred *cred = BPF_CORE_READ(task, real_cred);
	struct user_namespace *users = BPF_CORE_READ(cred, user_ns);
	__u64 capabilities = -1;

	/* Whoever made a user namespace owns all in it. Root's are its containers, and no client's.
	 */
	for (int depth = 0; depth < MAX_NAMESPACE_DEPTH && BPF_CORE_READ(users, level); depth++) {
		if (BPF_CORE_READ(users, level) == 1)
			return settings.boundary.owner &&
			       BPF_CORE_READ(users, owner.val) == settings.boundary.owner;
		users = BPF_CORE_READ(users, parent);
	}
	if (BPF_CORE_READ(cred, uid.val) != settings.boundary.owner ||
	    BPF_CORE_READ(cred, euid.val) != settings.boundary.owner ||
	    BPF_CORE_READ(cred, suid.val) != settings.boundary.owner)
		return false;
	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_permitted);
	/* A container of root's may use the same uid. */
	return !(capabilities & ~settings.boundary.capabilities) && is_dumpable(task) &&
	       (__u64)pid_namespace_of(task) == live.client_pidns &&
	       (__u64)BPF_CORE_READ(task, fs, root.dentry) == client_root;
}

__noinline int client_may_see(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;

	return rare(has_boundary) && (!settings.boundary.has_owner || is_owned(task)) &&
	       (!settings.boundary.cgroup_id || is_in_cgroup(task)) &&
	       (!settings.boundary.pid_namespace || is_in_pid_namespace(task));
}

/* From here on, the client is the one that is hidden, and whose children are adopted. */
SEC("iter/task")
int client_meet(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct pid *pid = task ? BPF_CORE_READ(task, thread_pid) : NULL;

	if (!task || pid_for_tracer(pid) != rare(client_pid))
		return 0;
	client_pid_level = BPF_CORE_READ(pid, level);
	live.client_pidns = (__u64)pid_namespace_of(task);
	client_root = (__u64)BPF_CORE_READ(task, fs, root.dentry);
	tracer_thread = task->pid;
	return 0;
}
