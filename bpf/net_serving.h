/* Which threads have read a request that has no answer yet. The scheduler's probe asks. */
#pragma once

#include "bpf/ring.h"

struct serving {
	__s64 requests;
	__u64 used_ns;
	__u64 last_sock; /* that it has read a request from */
};

/* By thread id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct serving);
} net_serving __weak SEC(".maps");

/* Out of line, since the switch has little of its stack to spare. */
static __noinline __attribute__((unused)) bool net_is_serving(__u32 thread)
{
	const struct serving *serving =
		settings.follows_requests ? bpf_map_lookup_elem(&net_serving, &thread) : NULL;

	return serving && serving->requests > 0;
}
