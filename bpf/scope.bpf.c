/* The state behind scope.h and ring.h, and the slow paths of the filter. */
#include "bpf/cgroup_ancestors.h"
#include "bpf/scope.h"
#include "bpf/stack_types.h"

#define MAX_MOUNTED_HIERARCHIES 32

char LICENSE[] SEC("license") = "GPL";

__u64 verdicts[MAX_HIERARCHIES][VERDICT_SLOTS] = {};
__u32 tracer_pid_level = 0;
__u64 tracer_pidns = 0;

__s32 tracer_thread = 0;
__u32 tracer_mount_namespace = 0;

struct ancestor_search {
	struct cgroup *cgroup;
	__u32 space;
	__u32 own_level;
	__u32 rank;
};

static long rank_ancestor(__u32 level, struct ancestor_search *search)
{
	struct scope_key key = { .id = ancestor_id(search->cgroup, level), .space = search->space };
	__u32 *target = bpf_map_lookup_elem(&scope_targets, &key);

	if (!target)
		return 0;
	/* With no depth, a provisional tag loses to a target in another hierarchy. */
	if (!(*target & PROVISIONAL_BIT))
		search->rank = (level + 1) << TAG_BITS | *target;
	else if (level == search->own_level)
		search->rank = *target & ~PROVISIONAL_BIT;
	return 0;
}

__noinline __u32 scope_rank_cgroup(__u64 cgroup_address, __u32 space)
{
	struct cgroup *cgroup = (void *)cgroup_address;
	struct ancestor_search search = { cgroup, space, BPF_CORE_READ(cgroup, level), 0 };

	/* From the root down, so that nesting ever deeper is no way out of a target. */
	bpf_loop(count_ancestors(cgroup), rank_ancestor, &search, 0);
	return search.rank;
}

static __always_inline __u32 target_of_namespace(__u32 inode, __u32 layer)
{
	struct scope_key key = { .id = inode, .space = SCOPE_KEY_NAMESPACE + layer };
	__u32 *target = bpf_map_lookup_elem(&scope_targets, &key);

	return target ? *target : NO_TARGET;
}

/* A pid namespace comes first, and includes those nested in it. */
__noinline __u32 scope_namespace_target(__u64 task_address, __u32 layer)
{
	struct task_struct *task = (void *)task_address;
	__u32 kinds = layer == LAYER_PARTS ? 1 << NAMESPACE_PID : live.target_namespace_kinds;
	__u32 target = NO_TARGET;

	if (!rare(may_have_namespace_targets))
		return NO_TARGET;
	if (kinds & 1 << NAMESPACE_PID) {
		struct pid_namespace *namespace = pid_namespace_of(task);

		for (int depth = 0; depth < MAX_NAMESPACE_DEPTH && namespace && !target; depth++) {
			target = target_of_namespace(BPF_CORE_READ(namespace, ns.inum), layer);
			namespace = BPF_CORE_READ(namespace, parent);
		}
	}
#pragma unroll
	for (int kind = NAMESPACE_PID + 1; kind < NAMESPACE_COUNT; kind++)
		if (!target && kinds & 1 << kind)
			target = target_of_namespace(namespace_inode(task, kind), layer);
	return target;
}

/*
 * The tag for a thread that is in both. A provisional part may turn out to be no container, and
 * then goes to the whole that claimed it, so it serves no other. A provisional whole may turn out
 * to be outside the trace, so it goes only with a part that can still follow it there.
 */
__noinline __u32 scope_claim_part(__u32 whole, __u32 part)
{
	__u32 whole_tag = whole & IGNORED_TAG, part_tag = part & IGNORED_TAG;

	if (!rare(divides_targets) || !part || part == IGNORED_TAG ||
	    whole & ~part & PROVISIONAL_BIT)
		return whole_tag;

	__u32 *claim = bpf_map_lookup_elem(&scope_claims, &part_tag);

	if (!claim)
		return whole_tag;
	if (!*claim && !__sync_val_compare_and_swap(claim, 0, whole_tag))
		__sync_fetch_and_add(&live.claim_count, 1);
	return part & PROVISIONAL_BIT && *(volatile __u32 *)claim != whole_tag ? whole_tag
									       : part_tag;
}

static __always_inline bool matches_comm_filter(const __u8 *comm)
{
	__u64 reached = settings.comm_filter.starts;

	for (int i = 0; i < COMM_SIZE && comm[i]; i++)
		reached = (reached << 1 & settings.comm_filter.accepts[comm[i]]) |
			  (reached & settings.comm_filter.stars);
	return reached & settings.comm_filter.ends;
}

__noinline int scope_is_exception(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;
	union {
		__u8 bytes[COMM_SIZE];
		__u32 first_four;
	} comm = {};

	if (!rare(has_exceptions))
		return false;
	BPF_CORE_READ_STR_INTO(&comm.bytes, task, comm);
	/* Its helper processes are those of its children whose names start with "ctbp". */
	if (settings.hides_tracer && (BPF_CORE_READ(task, tgid) == tracer_thread ||
				      (comm.first_four == 0x70627463 &&
				       BPF_CORE_READ(task, real_parent, tgid) == tracer_thread)))
		return true;
	return settings.comm_filter.starts && !matches_comm_filter(comm.bytes);
}

/* A v1 hierarchy with no controller, such as name=systemd, is reached only through this list. */
__noinline __u64 scope_find_named_cgroup(__u64 css_set_address, __s32 hierarchy_id)
{
	struct css_set *set = (void *)css_set_address;
	struct list_head *head = (void *)set + bpf_core_field_offset(set->cgrp_links);
	struct list_head *node = BPF_CORE_READ(head, next);

	for (int i = 0; i < MAX_MOUNTED_HIERARCHIES && node != head; i++) {
		struct cgrp_cset_link *link =
			(void *)node - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);
		struct cgroup *cgroup = BPF_CORE_READ(link, cgrp);

		if (BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy_id)
			return (__u64)cgroup;
		node = BPF_CORE_READ(node, next);
	}
	return 0;
}

/* Run by the tracer, whose own pid and clock may be shifted by its namespaces. */
SEC("raw_tp")
int scope_meet_tracer(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	tracer_pid_level = BPF_CORE_READ(pid, level);

	struct upid *own = pid_at_level(pid, tracer_pid_level);

	tracer_pidns = (__u64)BPF_CORE_READ(own, ns);
	tracer_thread = BPF_CORE_READ(task, pid);
	tracer_mount_namespace = namespace_inode(task, NAMESPACE_MNT);
	live.kernel_now_ns = bpf_ktime_get_ns();
	return 0;
}

/* Lists one thread of each process in scope. */
SEC("iter/task")
int scope_list_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread_identity thread;

	if (!task || task->flags & (PF_KTHREAD | PF_EXITING))
		return 0;
	__u32 target = scope_place(task);

	/* A leader that has exited has no mappings to read, so its threads stand in. */
	if (task->pid != task->tgid && !(task->group_leader->flags & PF_EXITING) &&
	    target == scope_place(task->group_leader))
		return 0;

	if (target) {
		identify_thread(&thread, task, target);
		bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
	}
	return 0;
}
