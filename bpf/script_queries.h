/* How a probe and the walker of scripts talk, since a tail call has no arguments and no result. */
#pragma once

#include "bpf/stack_types.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRIPT_CALLER_COUNT);
	__type(key, __u32);
	__type(value, struct script_exchange);
} stack_script_queries __weak SEC(".maps");

static __always_inline struct script_exchange *script_exchange_of(__u32 caller)
{
	return bpf_map_lookup_elem(&stack_script_queries, &caller);
}
