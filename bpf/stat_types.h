/* What bpf/stat.bpf.c and src/capture/stat_probe.c agree on. */
#pragma once

#include "bpf/events.h"

#define MAX_COUNTERS 16

enum counter_source {
	/* The machine has no such counter. */
	SOURCE_NONE,
	SOURCE_PERF_EVENT,
	SOURCE_CLOCK,
	/* perf's own event counts a switch after its tracepoint, so for the wrong task. */
	SOURCE_SWITCHES,
};

/* As the kernel's struct bpf_perf_event_value. */
struct counter_reading {
	__u64 value;
	__u64 enabled_ns;
	__u64 running_ns;
};

struct counts_key {
	__u64 split_id; /* see enum split */
	__u32 target;
	__u16 shard;
	/* Nothing writes to the cells of earlier rounds, so user space takes them whole. */
	__u16 round;
};
_Static_assert(sizeof(struct counts_key) == 16, "shared with BPF");

struct counts_cell {
	struct thread_identity thread; /* only if cells are split */
	__u64 named_as;
	struct counter_reading sums[MAX_COUNTERS];
};
_Static_assert(sizeof(struct counts_cell) == 464, "shared with BPF");
