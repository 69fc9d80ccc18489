/*
 * Data arrives, and a block request completes, in no task of its owner. So the gate of `serve` goes
 * by the socket, or by the cgroup of the io controller, and a trace marks each one that it follows.
 * A mark may also stand for other addresses, which costs only time.
 */
#pragma once

#include "vmlinux/kernel.h"

#include <bpf/bpf_helpers.h>

#include "bpf/gate_types.h"

/* A bit for each trace. The gate makes it, and lends it to the traces. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1 << MARK_BITS);
	__type(key, __u32);
	__type(value, __u64);
} gate_marks __weak SEC(".maps");

static __always_inline __u64 *marks_at(__u64 address)
{
	__u32 place = address * SALT_STEP >> (64 - MARK_BITS);

	return bpf_map_lookup_elem(&gate_marks, &place);
}

static __always_inline void add_mark(__u64 address, __u64 mark)
{
	__u64 *marks = mark ? marks_at(address) : NULL;

	if (marks && !(*marks & mark))
		__sync_fetch_and_or(marks, mark);
}
