/*
 * Blocked time by link: a waiter's stack, and the stack that ends its waits. As with waits, the
 * stack is sent once, and after that only sums are.
 */
#pragma once

#include "bpf/ring.h"
#include "bpf/sched_types.h"

struct stored_link {
	struct link_ends ends;
	struct link_sum sum;
	__u32 is_in_use;
	__u32 flushed_in_round;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct stored_link);
} wake_links SEC(".maps");

static __always_inline void link_add(const __u64 *id, __u64 duration_ns)
{
	struct stored_link *stored = bpf_map_lookup_elem(&wake_links, id);

	if (!stored)
		return;
	__sync_fetch_and_add(&stored->sum.total_ns, duration_ns);
	__sync_fetch_and_add(&stored->sum.count, 1);
}

static long flush_link(void *map, __u64 *id, struct stored_link *stored, __u32 *is_unfinished)
{
	if (stored->flushed_in_round == (__u32)live.flush_round)
		return 0;
	if (!stored->is_in_use && !stored->sum.count) {
		bpf_map_delete_elem(map, id);
		return 0;
	}

	struct link_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event) {
		*is_unfinished = true;
		return 1;
	}
	event->header = (struct event){ EVENT_LINK, sizeof(*event), bpf_ktime_get_ns() };
	event->id = *id;
	event->ends = stored->ends;
	event->sum.count = __sync_lock_test_and_set(&stored->sum.count, 0);
	event->sum.total_ns = __sync_lock_test_and_set(&stored->sum.total_ns, 0);
	event->sum.held_ns = __sync_lock_test_and_set(&stored->sum.held_ns, 0);
	event->sum.meanwhile_ns = __sync_lock_test_and_set(&stored->sum.meanwhile_ns, 0);
	event->sum.handoffs = __sync_lock_test_and_set(&stored->sum.handoffs, 0);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	stored->is_in_use = false;
	stored->flushed_in_round = live.flush_round;
	return 0;
}

/* Run by the tracer, again and again while it returns true. */
SEC("raw_tp")
int wake_flush(void *context)
{
	__u32 is_unfinished = false;

	bpf_for_each_map_elem(&wake_links, flush_link, &is_unfinished, 0);
	return is_unfinished;
}
