/*
 * Which target a bio belongs to. Its cgroup decides, since writeback and throttled I/O are
 * submitted by the kernel's workers. Where that cgroup is the running task's, the task tells more:
 * the io controller may be enabled only far above it, or be in another hierarchy.
 */
#pragma once

#include "bpf/block_cgroup.h"
#include "bpf/scope.h"

/* Different sets of cgroups among the tasks of one cgroup; a container has one or two. */
#define MAX_CSS_SETS 64

/* As rank_in_hierarchy(), for a set that was not reached through a task. */
static __always_inline __u32 rank_of_set(struct css_set *set, __u32 space)
{
	const volatile struct hierarchy_setting *hierarchy =
		&settings.hierarchies[space % MAX_HIERARCHIES];
	__u64 cgroup;

	if (hierarchy->id == 0) {
		cgroup = (__u64)BPF_CORE_READ(set, dfl_cgrp);
	} else if (hierarchy->subsystem >= 0) {
		struct cgroup_subsys_state *state = state_in(set, hierarchy->subsystem);

		cgroup = (__u64)BPF_CORE_READ(state, cgroup);
	} else {
		cgroup = scope_find_named_cgroup((__u64)set, hierarchy->id);
	}
	return scope_rank_cgroup(cgroup, space);
}

struct set_search {
	struct list_head *head, *node;
	__u32 space;
	__u32 rank;
};

static long rank_next_set(__u32 index, struct set_search *search)
{
	struct list_head *node = search->node;

	search->node = node = BPF_CORE_READ(node, next);
	if (node == search->head)
		return 1;

	struct cgrp_cset_link *link =
		(void *)node - bpf_core_field_offset(struct cgrp_cset_link, cset_link);
	struct css_set *set = BPF_CORE_READ(link, cset);

	if (!BPF_CORE_READ(set, nr_tasks))
		return 0;

	__u32 rank = rank_of_set(set, search->space);

	search->rank = !search->rank || search->rank == rank ? rank : 0;
	return !search->rank;
}

/* A cgroup of another hierarchy is a target's if all of its tasks are. */
__noinline __u32 block_rank_cgroup(__u64 cgroup_address, __u32 space)
{
	struct cgroup *cgroup = (void *)cgroup_address;

	if (BPF_CORE_READ(cgroup, root, hierarchy_id) ==
	    settings.hierarchies[space % MAX_HIERARCHIES].id)
		return scope_rank_cgroup(cgroup_address, space);

	struct list_head *head = (void *)cgroup + bpf_core_field_offset(cgroup->cset_links);
	struct set_search search = { head, head, space, 0 };

	hide_from_verifier(search);
	bpf_loop(MAX_CSS_SETS, rank_next_set, &search, 0);
	return search.node == head ? search.rank : 0;
}

static __always_inline __u32 match_io_state(struct cgroup_subsys_state *state, __u32 layer)
{
	__u32 best = 0;

#pragma unroll
	for (__u32 space = 0; space < MAX_HIERARCHIES; space++) {
		if (!state || space >= settings.hierarchy_count)
			break;

		__u32 rank = block_rank_cgroup((__u64)BPF_CORE_READ(state, cgroup), space + layer);

		if (rank > best)
			best = rank;
	}
	return tag_of_rank(best);
}

static __always_inline __u32 target_of_io_state(struct cgroup_subsys_state *state)
{
	__u32 best = match_io_state(state, LAYER_TARGETS);
	__u32 target = best == IGNORED_TAG ? NO_TARGET : best ?: settings.host_target;

	return rare(divides_targets) && target
		       ? scope_claim_part(target, match_io_state(state, LAYER_PARTS))
		       : target;
}

static __always_inline bool is_matched_without_cgroup(struct task_struct *task)
{
	if (settings.has_pid_targets && task->bpf_storage) {
		struct pid_mark *mark = bpf_task_storage_get(&scope_marks, task, NULL, 0);

		if (mark && mark->target)
			return true;
	}
	return rare(may_have_namespace_targets) && live.target_namespace_kinds &&
	       scope_namespace_target(address_of(task), LAYER_TARGETS);
}

/* `state` is the bio's, and `task` submits it. */
static __always_inline bool is_own_io(struct task_struct *task, struct cgroup_subsys_state *state)
{
	if (task->flags & PF_KTHREAD)
		return false;
	return !state || is_state_of(task, state) || is_matched_without_cgroup(task);
}

/* Throttling has no tracepoint, but what it held back is submitted by a workqueue of its own. */
static __always_inline bool is_throttle_worker(struct task_struct *task)
{
	static const char wanted[] = "kthrotld";
	char name[sizeof(wanted)] = {};

	if (!(task->flags & PF_WQ_WORKER))
		return false;

	struct kthread *thread = BPF_CORE_READ(task, worker_private);
	struct worker *worker = BPF_CORE_READ(thread, data);

	bpf_core_read(name, sizeof(name), &worker->desc);
	return bpf_strncmp(name, sizeof(name), wanted) == 0;
}
