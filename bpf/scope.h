/*
 * Which target a task belongs to. This runs for every system call on the machine, so a bystander
 * is turned away by a few loads, with no helper call.
 */
#pragma once

#include "bpf/ring.h"

#define MAX_PIDNS_DEPTH 33
#define MAX_MOUNTED_HIERARCHIES 32

/* A verdict is one word, so that it is read and written whole: cgroup, depth, target. */
#define VERDICT_SLOTS 4096
#define VERDICT_TARGET_BITS 16
#define VERDICT_RANK_BITS 24
#define VERDICT_RANK_MASK ((1 << VERDICT_RANK_BITS) - 1)

extern const volatile struct hierarchy_setting hierarchies[MAX_HIERARCHIES];
extern const volatile __u32 hierarchy_count;
extern const volatile bool has_pidns_targets;
extern const volatile bool has_pid_targets;

extern __u64 verdicts[MAX_HIERARCHIES][VERDICT_SLOTS];
extern __u32 tracer_pid_level;
extern __u64 tracer_pidns;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_TARGETS);
	__type(key, struct scope_key);
	__type(value, __u32);
} scope_targets __weak SEC(".maps");

/* Carried by each thread of a --pid target, and handed on at fork. */
struct pid_mark {
	__u32 target;
	__u32 target_after_exec;
	__u32 counted_alive;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct pid_mark);
} scope_marks __weak SEC(".maps");

/* Defined in scope.bpf.c. Global functions, so that the verifier checks their loops only once. */
__u32 scope_rank_cgroup(__u64 cgroup_address, __u32 space);
__u32 scope_pidns_target(__u64 pid_address);
__u64 scope_find_named_cgroup(__u64 css_set_address, __s32 hierarchy_id);

/* The struct pid has one number for each namespace from the machine's down to the task's own. */
static __always_inline struct upid *pid_at_level(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

static __always_inline __u32 pid_for_tracer(struct pid *pid)
{
	struct upid *number = pid_at_level(pid, tracer_pid_level);

	if (BPF_CORE_READ(pid, level) < tracer_pid_level ||
	    (__u64)BPF_CORE_READ(number, ns) != tracer_pidns)
		return 0;
	return BPF_CORE_READ(number, nr);
}

static __always_inline void identify_thread(struct thread_identity *thread,
					    struct task_struct *task, __u32 target)
{
	struct pid *process = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *own = pid_at_level(process, BPF_CORE_READ(process, level));

	thread->pid = pid_for_tracer(process);
	thread->tid = pid_for_tracer(BPF_CORE_READ(task, thread_pid));
	thread->container_pid = BPF_CORE_READ(own, nr);
	thread->target = target;
	__builtin_memset(thread->comm, 0, sizeof(thread->comm));
	BPF_CORE_READ_STR_INTO(&thread->comm, task, comm);
}

/* A global function takes no kernel pointer, and the verifier does not let one be cast. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/* Depth and target of the deepest target at or above the task's cgroup; 0 if there is none. */
static __always_inline __u32 rank_in_hierarchy(struct css_set *set, __u32 space)
{
	__s32 subsystem = hierarchies[space].subsystem;
	struct cgroup *cgroup;
	__u64 id;

	if (hierarchies[space].id == 0) {
		cgroup = set->dfl_cgrp;
		id = cgroup->kn->id;
	} else if (subsystem >= 0) {
		void *states = (void *)set + bpf_core_field_offset(set->subsys);

		cgroup = ((struct cgroup_subsys_state **)states)[subsystem]->cgroup;
		id = cgroup->kn->id;
	} else {
		cgroup = (void *)scope_find_named_cgroup(address_of(set), hierarchies[space].id);
		id = BPF_CORE_READ(cgroup, kn, id);
	}

	volatile __u64 *slot = &verdicts[space][id % VERDICT_SLOTS];
	__u64 verdict = *slot;

	if (verdict >> VERDICT_RANK_BITS != id) {
		verdict = id << VERDICT_RANK_BITS | scope_rank_cgroup(address_of(cgroup), space);
		*slot = verdict;
	}
	return verdict & VERDICT_RANK_MASK;
}

/* A pid wins over a namespace, that over a cgroup, and the deeper over the shallower. */
static __always_inline __u32 scope_target(struct task_struct *task)
{
	__u32 best = 0;

	if (has_pid_targets && task->bpf_storage) {
		struct pid_mark *mark = bpf_task_storage_get(&scope_marks, task, NULL, 0);

		if (mark && mark->target)
			return mark->target;
	}
	if (has_pidns_targets) {
		__u32 target = scope_pidns_target(address_of(task->thread_pid));

		if (target)
			return target;
	}
#pragma unroll
	for (__u32 space = 0; space < MAX_HIERARCHIES; space++) {
		if (space >= hierarchy_count)
			break;

		__u32 rank = rank_in_hierarchy(task->cgroups, space);

		if (rank > best)
			best = rank;
	}
	return best & ((1 << VERDICT_TARGET_BITS) - 1);
}
