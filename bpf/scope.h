/*
 * Which target a task belongs to. This runs for every system call on the machine, so a bystander
 * is turned away by a few loads, with no helper call.
 */
#pragma once

#include "bpf/identity.h"
#include "bpf/task_storage.h"

/* A verdict is one word, so that it is read and written whole: cgroup and salt, depth, tag. */
#define VERDICT_SLOTS 4096
#define VERDICT_RANK_BITS (TAG_BITS + 7)
#define VERDICT_RANK_MASK ((1ULL << VERDICT_RANK_BITS) - 1)
/* Added to a cgroup's id, it gives another slot, and an id that no cgroup has. */
#define PART_VERDICT_OFFSET ((1ULL << 32) + VERDICT_SLOTS / 2)

extern __s32 tracer_thread;
extern __u64 verdicts[MAX_HIERARCHIES][VERDICT_SLOTS];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct scope_key);
	__type(value, __u32);
} scope_targets __weak SEC(".maps");

/* The tag of each part, to that of the first target in which it had a thread; or to 0. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scope_claims __weak SEC(".maps");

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
__u32 scope_namespace_target(__u64 task_address, __u32 layer);
__u32 scope_claim_part(__u32 whole, __u32 part);
__u64 scope_find_named_cgroup(__u64 css_set_address, __s32 hierarchy_id);
int scope_is_exception(__u64 task_address);
/* In client.bpf.c. */
int client_may_see(__u64 task_address);

/* The cgroup in one of the hierarchies in use. Only `*id` may be read directly. */
static __always_inline struct cgroup *cgroup_in(struct css_set *set, __u32 space, __u64 *id)
{
	__s32 subsystem = settings.hierarchies[space].subsystem;
	struct cgroup *cgroup;

	if (settings.hierarchies[space].id == 0) {
		cgroup = set->dfl_cgrp;
		*id = cgroup->kn->id;
	} else if (subsystem >= 0) {
		void *states = (void *)set + bpf_core_field_offset(set->subsys);

		cgroup = ((struct cgroup_subsys_state **)states)[subsystem]->cgroup;
		*id = cgroup->kn->id;
	} else {
		cgroup = (void *)scope_find_named_cgroup(address_of(set),
							 settings.hierarchies[space].id);
		*id = BPF_CORE_READ(cgroup, kn, id);
	}
	return cgroup;
}

/* Depth and tag of the deepest target at or above the task's cgroup; 0 if there is none. */
static __always_inline __u32 rank_in_hierarchy(struct css_set *set, __u32 space, __u32 layer)
{
	__u64 id;
	struct cgroup *cgroup = cgroup_in(set, space, &id);

	if (layer == LAYER_PARTS)
		id += PART_VERDICT_OFFSET;

	volatile __u64 *slot = &verdicts[space][id % VERDICT_SLOTS];
	__u64 verdict = *slot, wanted = (id + live.verdict_salt) << VERDICT_RANK_BITS;

	if ((verdict ^ wanted) > VERDICT_RANK_MASK) {
		verdict = wanted | scope_rank_cgroup(address_of(cgroup), space + layer);
		*slot = verdict;
	}
	return verdict & VERDICT_RANK_MASK;
}

/* Where targets are divided, a provisional tag keeps its bit, for scope_claim_part(). */
static __always_inline __u32 tag_of_rank(__u32 rank)
{
	return rare(divides_targets) && rank && rank <= IGNORED_TAG ? rank | PROVISIONAL_BIT
								    : rank & IGNORED_TAG;
}

static __always_inline __u32 match_in_layer(struct task_struct *task, __u32 layer)
{
	__u32 best = 0;

	if (layer == LAYER_PARTS ? live.has_namespace_parts
				 : rare(may_have_namespace_targets) && live.target_namespace_kinds)
		best = scope_namespace_target(address_of(task), layer);
	if (best)
		return best & IGNORED_TAG;
#pragma unroll
	for (__u32 space = 0; space < MAX_HIERARCHIES; space++) {
		if ((space && !rare(has_several_hierarchies)) || space >= settings.hierarchy_count)
			break;

		__u32 rank = rank_in_hierarchy(task->cgroups, space, layer);

		if (rank > best)
			best = rank;
	}
	return tag_of_rank(best);
}

/* A pid wins over a namespace, that over a cgroup, and the deeper over the shallower. */
static __always_inline __u32 scope_match(struct task_struct *task)
{
	if (settings.has_pid_targets && task->bpf_storage) {
		struct pid_mark *mark = bpf_task_storage_get(&scope_marks, task, NULL, 0);

		if (mark && mark->target)
			return mark->target;
		if (!mark && live.tracing && is_storage_withheld(task))
			count_loss(LOSS_THREAD_STATE);
	}

	__u32 best = match_in_layer(task, LAYER_TARGETS);

	return best == IGNORED_TAG ? NO_TARGET : best ?: settings.host_target;
}

/* Whatever a client has named, it gets nothing from beyond its boundary. */
static __always_inline __u32 scope_place(struct task_struct *task)
{
	__u32 target = scope_match(task);

	if (!target || (rare(has_boundary) && !client_may_see(address_of(task))))
		return NO_TARGET;
	/* Last, so that dividing a target neither adds a thread to the trace nor takes one away. */
	return rare(divides_targets) ? scope_claim_part(target, match_in_layer(task, LAYER_PARTS))
				     : target;
}

/* Rules out most with a few loads. */
static __always_inline bool may_be_exception(struct task_struct *task)
{
	return rare(has_exceptions) &&
	       (settings.comm_filter.starts || task->tgid == tracer_thread ||
		task->real_parent->tgid == tracer_thread);
}

/* As scope_place(), but without the threads that --comm leaves out, or the tracer's own. */
static __always_inline __u32 scope_target(struct task_struct *task)
{
	__u32 target = scope_place(task);

	return target && may_be_exception(task) && scope_is_exception(address_of(task)) ? NO_TARGET
											: target;
}

/*
 * True for most bystanders, in the fewest instructions: those that were never a target's, and whose
 * cgroup is already known to be in none.
 */
static __always_inline bool scope_surely_excludes(struct task_struct *task)
{
	if (task->bpf_storage || !settings.is_decided_by_v2 ||
	    (rare(may_have_namespace_targets) && live.target_namespace_kinds))
		return false;

	__u64 id = task->cgroups->dfl_cgrp->kn->id;

	return *(volatile __u64 *)&verdicts[0][id % VERDICT_SLOTS] == (id + live.verdict_salt)
									      << VERDICT_RANK_BITS;
}
