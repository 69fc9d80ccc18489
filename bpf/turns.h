/* Who had a CPU lately, as both a trace and the gate of `serve` write it down. */
#pragma once

#include "vmlinux/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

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

/* Not a per-CPU array, since a flush reads other CPUs'. User space gives it a place for each. */
#define HISTORY_MAP(name)                          \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(max_entries, 1);            \
		__type(key, __u32);                \
		__type(value, struct cpu_history); \
	} name SEC(".maps")

/* Every turn, by cgroup alone. The gate writes it, and lends it to the traces behind it. */
HISTORY_MAP(queue_all_turns);

static __always_inline bool has_queue_clock(void)
{
	return bpf_core_field_exists(struct cfs_rq, rq);
}

static __always_inline bool has_scheduler_account(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) && has_queue_clock();
}

static __always_inline void turns_add(struct cpu_history *history, struct task_struct *next,
				      struct turn turn)
{
	const struct turn *last = &history->turns[history->last % HISTORY_TURNS];

	history->pid = next->pid;
	if (last->cgroup == turn.cgroup && last->target == turn.target)
		return;
	history->turns[(history->last + 1) % HISTORY_TURNS] = turn;
	barrier();
	history->last++;
}

/* Of a task that leaves the CPU. Its turn must be added, or it counts as that of the one before. */
static __always_inline bool turns_lack(const struct cpu_history *history, struct task_struct *task)
{
	return history->pid != (__u64)task->pid && task->pid && has_scheduler_account(task);
}
