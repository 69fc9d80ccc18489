/* Who had each CPU lately, so that a wait for it can be shared out among them. */
#pragma once

#include "bpf/histogram.h"
#include "bpf/sched_types.h"
#include "bpf/scope.h"
#include "bpf/turns.h"

/* Behind the gate, it lacks the switches between two tasks that are both outside the fence. */
HISTORY_MAP(queue_histories);

static __always_inline struct cpu_history *history_here(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&queue_histories, &cpu);
}

static __always_inline void history_add(struct task_struct *next, __u32 target, __u64 now_ns)
{
	struct cpu_history *history = history_here();
	__u64 cgroup = 0;

	if (next->pid)
		cgroup_in(next->cgroups, 0, &cgroup);
	if (history)
		turns_add(history, next, (struct turn){ now_ns, target, cgroup });
}

/* The two histories are one and the same, unless the trace is behind the gate. */
struct sharing {
	struct task_struct *task;
	const struct cpu_history *targets, *cgroups;
	/* How far back each has been read. */
	__u32 targets_at, cgroups_at;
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

static __always_inline struct turn take_latest_turn(struct sharing *sharing)
{
	struct turn of_target = sharing->targets->turns[sharing->targets_at % HISTORY_TURNS];
	struct turn of_cgroup = sharing->cgroups->turns[sharing->cgroups_at % HISTORY_TURNS];

	sharing->targets_at -= of_target.start_ns >= of_cgroup.start_ns;
	sharing->cgroups_at -= of_cgroup.start_ns >= of_target.start_ns;
	return (struct turn){ of_target.start_ns > of_cgroup.start_ns ? of_target.start_ns
								      : of_cgroup.start_ns,
			      of_target.target, of_cgroup.cgroup };
}

static long share_turn(__u32 step, struct sharing *sharing)
{
	struct turn turn = take_latest_turn(sharing);
	__u64 start_ns = turn.start_ns;

	if (start_ns >= sharing->to_ns)
		return 0;

	/* The first turn of the wait gets what rounding has left. */
	__u64 share_ns = start_ns <= sharing->from_ns
				 ? sharing->left_ns
				 : (sharing->to_ns - start_ns) * sharing->scale / 1024;

	sharing->to_ns = start_ns;
	sharing->left_ns -= share_ns;
	add_share(sharing->task, sharing->target, &turn, share_ns);
	return start_ns <= sharing->from_ns ? 1 : 0;
}

/* The very oldest turn may be being overwritten. */
static __always_inline __u64 oldest_start_ns(const struct cpu_history *history, __u32 last)
{
	return history->turns[(last + 2) % HISTORY_TURNS].start_ns;
}

/* Shares out the last `wait_ns` of a CPU. */
static __always_inline void history_share(struct task_struct *task, __u32 target, __u32 cpu,
					  __u64 wait_ns, __u64 now_ns)
{
	const struct cpu_history *targets = bpf_map_lookup_elem(&queue_histories, &cpu);
	const struct cpu_history *cgroups = rare(client_pid) && live.has_turns_of_gate
						    ? bpf_map_lookup_elem(&queue_all_turns, &cpu)
						    : targets;

	if (!targets || !cgroups || !wait_ns)
		return;

	struct sharing sharing = { .task = task,
				   .targets = targets,
				   .cgroups = cgroups,
				   .targets_at = targets->last,
				   .cgroups_at = cgroups->last,
				   .from_ns = now_ns - wait_ns,
				   .to_ns = now_ns,
				   .left_ns = wait_ns,
				   .scale = 1024,
				   .target = target };
	__u64 oldest_ns = oldest_start_ns(targets, sharing.targets_at);

	if (oldest_start_ns(cgroups, sharing.cgroups_at) > oldest_ns)
		oldest_ns = oldest_start_ns(cgroups, sharing.cgroups_at);
	if (oldest_ns > sharing.from_ns && oldest_ns < now_ns) {
		sharing.from_ns = oldest_ns;
		sharing.scale = wait_ns * 1024 / (now_ns - oldest_ns);
	}
	bpf_loop(2 * (HISTORY_TURNS - 1), share_turn, &sharing, 0);
}
