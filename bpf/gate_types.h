/* What src/kernel/gate.bpf.c and src/kernel/gate.c agree on. */
#pragma once

#include "bpf/events.h"
#include "bpf/gate_hooks.h"

/* One bit of a word for each trace. */
#define GATE_SLOTS 64
/* Of the traces that can have one cgroup in their fence. */
#define GATE_LANES 4
#define MAX_FENCE_SIZE 64
/* Marks can name all of these at once, and the kernel allows 33 tail calls for an event. */
#define MARKING_SLOTS 32
#define MARK_BITS 16

struct fence_key {
	__u64 cgroup_id;
	__u64 lane;
};

struct gate_state {
	/* Changed after the fences have, which makes all that is remembered of them stale. */
	volatile __u64 salt;
	volatile __u64 slots_in_use;
	/* Those that time waits for a CPU, and so must hear of a task that takes one. */
	volatile __u64 slots_with_queues;
	/* As in a trace of its own; see settings.h. */
	volatile bool is_offset_stale;
	volatile __u64 queue_clock_offset_ns;
	/* The slots that have a program. */
	volatile __u64 entered[HOOK_COUNT];
	/* Events that a trace did not get, since too many others came before it. */
	__u64 passed_over[GATE_SLOTS] __attribute__((aligned(64)));
};
