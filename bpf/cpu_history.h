/* Who had each CPU lately, so that a wait for it can be shared out among them. */
#pragma once

#include "bpf/histogram.h"
#include "bpf/sched_types.h"
#include "bpf/scope.h"

#define HISTORY_TURNS 32

/* From its start until the next one's. */
struct turn {
	__u64 start_ns;
	__u32 target;
	__u32 cgroup; /* 0 while the CPU is idle */
};

struct cpu_history {
	__u64 last;
	__u64 pid; /* of the task last seen to take the CPU */
	struct turn turns[HISTORY_TURNS];
	__u64 padding[6]; /* to whole cache lines */
};

/* Not a per-CPU array, since a flush reads other CPUs'. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_history);
} queue_histories SEC(".maps");

static __always_inline struct cpu_history *history_here(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&queue_histories, &cpu);
}

static __always_inline void history_add(struct task_struct *next, __u32 target, __u64 now_ns)
{
	struct cpu_history *history = history_here();
	__u64 cgroup = 0;

	if (!history)
		return;
	history->pid = next->pid;
	if (next->pid)
		cgroup_in(next->cgroups, 0, &cgroup);

	struct turn *turn = &history->turns[history->last % HISTORY_TURNS];

	if (turn->cgroup == (__u32)cgroup && turn->target == target)
		return;
	history->turns[(history->last + 1) % HISTORY_TURNS] =
		(struct turn){ now_ns, target, cgroup };
	barrier();
	history->last++;
}

struct sharing {
	struct task_struct *task;
	const struct cpu_history *history;
	__u64 last;
	/* What is still to be shared out. */
	__u64 from_ns, to_ns, left_ns;
	/* In 1/1024: above 1 if the history is shorter than the wait, and stands for all of it. */
	__u64 scale;
	__u32 target;
};

static __always_inline void add_share(struct task_struct *task, __u32 target,
				      const struct turn *turn, __u64 share_ns)
{
	struct cell_key key = { .number = SCHED_BEHIND_OWN,
				.target = target,
				.flags = CELL_OF_RUNQ };

	if (turn->target != target) {
		key.number = turn->cgroup ?: SCHED_BEHIND_IDLE;
		key.flags |= turn->cgroup ? CELL_NEIGHBOUR | CELL_TOTAL_ONLY : 0;
	}
	histogram_add(&key, task, share_ns);
}

static long share_turn(__u32 back, struct sharing *sharing)
{
	const struct turn *turn = &sharing->history->turns[(sharing->last - back) % HISTORY_TURNS];
	__u64 start_ns = turn->start_ns;

	if (start_ns >= sharing->to_ns)
		return 0;

	/* The first turn of the wait gets what rounding has left. */
	__u64 share_ns = start_ns <= sharing->from_ns
				 ? sharing->left_ns
				 : (sharing->to_ns - start_ns) * sharing->scale / 1024;

	sharing->to_ns = start_ns;
	sharing->left_ns -= share_ns;
	add_share(sharing->task, sharing->target, turn, share_ns);
	return start_ns <= sharing->from_ns ? 1 : 0;
}

/* Shares out the last `wait_ns` of a CPU. */
static __always_inline void history_share(struct task_struct *task, __u32 target, __u32 cpu,
					  __u64 wait_ns, __u64 now_ns)
{
	const struct cpu_history *history = bpf_map_lookup_elem(&queue_histories, &cpu);

	if (!history || !wait_ns)
		return;

	struct sharing sharing = { task,   history, history->last, now_ns - wait_ns,
				   now_ns, wait_ns, 1024,	   target };
	/* The very oldest may be being overwritten. */
	__u64 oldest_ns = history->turns[(sharing.last + 2) % HISTORY_TURNS].start_ns;

	if (oldest_ns > sharing.from_ns && oldest_ns < now_ns) {
		sharing.from_ns = oldest_ns;
		sharing.scale = wait_ns * 1024 / (now_ns - oldest_ns);
	}
	bpf_loop(HISTORY_TURNS - 1, share_turn, &sharing, 0);
}
