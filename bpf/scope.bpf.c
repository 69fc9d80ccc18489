/*
 * The state behind scope.h and ring.h, the slow paths of the filter, and the programs that keep
 * a --pid target up to date as it forks.
 */
#include "bpf/scope.h"
#include "bpf/stack_types.h"

char LICENSE[] SEC("license") = "GPL";

const volatile struct hierarchy_setting hierarchies[MAX_HIERARCHIES] = {};
const volatile __u32 hierarchy_count = 0;
const volatile bool has_pidns_targets = false;
const volatile bool has_pid_targets = false;
const volatile __u32 unwind_mode = UNWIND_AUTO;
const volatile bool takes_stacks = false;

__u64 losses[LOSS_COUNT] = {};
volatile bool tracing = false;
__u64 verdicts[MAX_HIERARCHIES][VERDICT_SLOTS] = {};
__u32 tracer_pid_level = 0;
__u64 tracer_pidns = 0;

__s32 tracer_thread = 0;
__u64 kernel_now_ns = 0;
/* While this is set, a child of the tracer joins that target when it runs exec. */
__u32 adopting_target = 0;
/* Threads of each --pid target that have not exited. */
__s64 threads_alive[MAX_TARGETS + 1] = {};

/* The tracer's pid of each process given with --pid, to its target. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_TARGETS);
	__type(key, __u32);
	__type(value, __u32);
} scope_pids SEC(".maps");

struct ancestor_search {
	struct cgroup **ancestors;
	__u32 space;
	__u32 rank;
};

static long rank_ancestor(__u32 level, struct ancestor_search *search)
{
	struct cgroup *ancestor;

	bpf_probe_read_kernel(&ancestor, sizeof(ancestor), &search->ancestors[level]);

	struct scope_key key = { .id = BPF_CORE_READ(ancestor, kn, id), .space = search->space };
	__u32 *target = bpf_map_lookup_elem(&scope_targets, &key);

	if (target)
		search->rank = level << VERDICT_TARGET_BITS | *target;
	return 0;
}

__noinline __u32 scope_rank_cgroup(__u64 cgroup_address, __u32 space)
{
	struct cgroup *cgroup = (void *)cgroup_address;
	struct ancestor_search search = { (void *)cgroup + bpf_core_field_offset(cgroup->ancestors),
					  space, 0 };
	__u32 level = BPF_CORE_READ(cgroup, level);

	/* From the root down, so that nesting ever deeper is no way out of a target. */
	bpf_loop((level < MAX_CGROUP_DEPTH ? level : MAX_CGROUP_DEPTH) + 1, rank_ancestor, &search,
		 0);
	return search.rank;
}

__noinline __u32 scope_pidns_target(__u64 pid_address)
{
	struct pid *pid = (void *)pid_address;
	struct upid *own = pid_at_level(pid, BPF_CORE_READ(pid, level));
	struct pid_namespace *namespace = BPF_CORE_READ(own, ns);

	for (int depth = 0; depth < MAX_PIDNS_DEPTH && namespace; depth++) {
		struct scope_key key = { .id = BPF_CORE_READ(namespace, ns.inum),
					 .space = SCOPE_KEY_PIDNS };
		__u32 *target = bpf_map_lookup_elem(&scope_targets, &key);

		if (target)
			return *target;
		namespace = BPF_CORE_READ(namespace, parent);
	}
	return NO_TARGET;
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
	kernel_now_ns = bpf_ktime_get_ns();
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
	/* A leader that has exited has no mappings to read, so its threads stand in. */
	if (task->pid != task->tgid && !(task->group_leader->flags & PF_EXITING))
		return 0;

	__u32 target = scope_target(task);

	if (target) {
		identify_thread(&thread, task, target);
		bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
	}
	return 0;
}

static __always_inline void count_alive(struct pid_mark *mark, __u32 alive)
{
	__u32 target = mark->target;

	if (__sync_lock_test_and_set(&mark->counted_alive, alive) != alive && target <= MAX_TARGETS)
		__sync_fetch_and_add(&threads_alive[target], alive ? 1 : -1);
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
	__u32 *target = bpf_map_lookup_elem(&scope_pids, &pid);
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
	__u32 target_after_exec = parent->pid == tracer_thread ? adopting_target : NO_TARGET;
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
