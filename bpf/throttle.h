/*
 * A CPU quota has no tracepoint, and looks like any wait for a CPU. But each group's queue keeps
 * a clock that runs only while it, or a group above it, is throttled.
 */
#pragma once

#include "bpf/ring.h"

/* An idle CPU's clocks stand still, so this is how far they are behind. */
static __always_inline __u64 clock_lag_ns(struct rq *cpu)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__s64 lag_ns = BPF_CORE_READ(current, se.cfs_rq, rq, clock) - BPF_CORE_READ(cpu, clock);

	return lag_ns > 0 ? lag_ns : 0;
}

static __always_inline __u64 queue_of(struct task_struct *task)
{
	return bpf_core_field_exists(struct cfs_rq, throttle_count) ? (__u64)task->se.cfs_rq : 0;
}

static __always_inline __u64 probe_throttle_clock_ns(__u64 queue_address)
{
	struct cfs_rq *queue = (void *)queue_address;

	if (bpf_core_field_exists(queue->throttled_clock_self)) {
		__u64 since_ns = BPF_CORE_READ(queue, throttled_clock_self);
		__u64 total_ns = BPF_CORE_READ(queue, throttled_clock_self_time);
		struct rq *cpu = since_ns ? BPF_CORE_READ(queue, rq) : NULL;

		return cpu ? total_ns + BPF_CORE_READ(cpu, clock) + clock_lag_ns(cpu) - since_ns
			   : total_ns;
	}
	if (!bpf_core_field_exists(queue->throttled_clock_pelt))
		return 0;

	/* Linux 6.1 has only the clock of its load tracking. */
	__u64 total_ns = BPF_CORE_READ(queue, throttled_clock_pelt_time);
	struct rq *cpu = BPF_CORE_READ(queue, throttle_count) ? BPF_CORE_READ(queue, rq) : NULL;

	return cpu ? total_ns + BPF_CORE_READ(cpu, clock_pelt) -
			       BPF_CORE_READ(cpu, lost_idle_time) + clock_lag_ns(cpu) -
			       BPF_CORE_READ(queue, throttled_clock_pelt)
		   : total_ns;
}

/* Nearly always the queue is still the task's, and is not throttled: then plain loads do. */
static __always_inline __u64 throttle_clock_ns(struct task_struct *task, __u64 queue_address)
{
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return 0;

	struct cfs_rq *queue = task->se.cfs_rq;

	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every task has a queue
	if ((__u64)queue != queue_address || queue->throttle_count)
		return probe_throttle_clock_ns(queue_address);
	if (bpf_core_field_exists(queue->throttled_clock_self))
		return queue->throttled_clock_self_time;
	return bpf_core_field_exists(queue->throttled_clock_pelt) ? queue->throttled_clock_pelt_time
								  : 0;
}
