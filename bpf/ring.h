/* The one ring that all probes write to, and the count of what did not reach it. */
#pragma once

#include "vmlinux/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/settings.h"

/* Weak definitions, here and in the other headers, become one when the probes are linked. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring __weak SEC(".maps");

static __always_inline void count_loss(enum loss cause)
{
	__sync_fetch_and_add(&live.losses[cause], 1);
}

/* One step of a hash. */
static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * SALT_STEP;
	return hash ^ hash >> 29;
}

/* User space drains on a timer, so it is woken only when the ring fills or `urgent` is set. */
static __always_inline __u64 ring_wakeup(__u64 added_size, bool urgent)
{
	return urgent || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + added_size >
				       bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4
		       ? BPF_RB_FORCE_WAKEUP
		       : BPF_RB_NO_WAKEUP;
}

/* Sums can wait, so they leave half of the ring to the events that cannot. */
static __always_inline bool ring_has_spare_room(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <
	       bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 2;
}

static __always_inline bool ring_send(struct event *event, __u64 size)
{
	event->size = size;
	if (!bpf_ringbuf_output(&ring, event, size, ring_wakeup(size, false)))
		return true;
	count_loss(LOSS_RING_FULL);
	return false;
}

/*
 * For what a bpf_loop() callback carries from one turn to the next. The verifier of Linux 6.1
 * follows only the first turn, and removes every branch that its constants rule out.
 */
#define hide_from_verifier(variable) \
	bpf_probe_read_kernel(&(variable), sizeof(variable), &(variable))
