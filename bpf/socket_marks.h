/*
 * Data arrives in no task of the receiver, so the gate of `serve` goes by the socket. A trace marks
 * each one that it follows. A mark may also stand for other sockets, which costs only time.
 */
#pragma once

#include "vmlinux/kernel.h"

#include <bpf/bpf_helpers.h>

#include "bpf/gate_types.h"

/* A bit for each trace. The gate makes it, and lends it to the traces. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} net_gate_marks SEC(".maps");

static __always_inline __u64 *marks_of_socket(__u64 address)
{
	__u32 place = address * SALT_STEP >> (64 - SOCKET_MARK_BITS);

	return bpf_map_lookup_elem(&net_gate_marks, &place);
}
