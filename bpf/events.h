/* What the BPF programs and src/capture agree on: settings, map entries and ring events. */
#pragma once

#ifdef __bpf__
#include "vmlinux/types.h"
#else
#include <linux/types.h>
#endif

#include "bpf/buckets.h"

/* Targets are numbered from 1. */
#define NO_TARGET 0
#define MAX_TARGETS 4096
#define MAX_HIERARCHIES 4
#define MAX_CGROUP_DEPTH 64
#define COMM_SIZE 16
#define MAX_RING_SIZE (1 << 30)

/* A cgroup hierarchy that has targets, and how to get from a task to its cgroup there. */
struct hierarchy_setting {
	__s32 id;	 /* 0 is cgroup v2 */
	__s32 subsystem; /* index of a v1 controller bound to it, or -1 */
};
_Static_assert(sizeof(struct hierarchy_setting) == 8, "shared with BPF");

#define SCOPE_KEY_PIDNS MAX_HIERARCHIES

struct scope_key {
	__u64 id;    /* of the cgroup, or the namespace's inode */
	__u64 space; /* index of the hierarchy, or SCOPE_KEY_PIDNS */
};
_Static_assert(sizeof(struct scope_key) == 16, "shared with BPF");

enum loss {
	LOSS_RING_FULL,
	LOSS_MAP_FULL,
	LOSS_THREAD_STATE,
	LOSS_CHILD_NOT_FOLLOWED,
	LOSS_COUNT,
};

/* Pids are as the tracer sees them, and 0 where it cannot. */
struct thread_identity {
	__u32 pid;
	__u32 tid;
	__u32 container_pid;
	__u32 target;
	char comm[COMM_SIZE];
};
_Static_assert(sizeof(struct thread_identity) == 32, "shared with BPF");

enum event_type {
	EVENT_CELL = 1,
	EVENT_EARLIER_CALL,
	EVENT_SAMPLE,
	EVENT_SLOW_CALL,
};

struct event {
	__u32 type;
	__u32 size; /* with this header; a multiple of 8 */
	__u64 time_ns;
};
_Static_assert(sizeof(struct event) == 16, "shared with BPF");

/* System calls */

enum call_abi {
	ABI_NATIVE,
	ABI_COMPAT,
	ABI_COUNT,
};

/* Calls with a higher number cannot be chosen with --syscall. */
#define MAX_CHOSEN_CALL 1024

/* Each histogram is kept as cells of one band of buckets, made when first needed. */
union cell_key {
	struct {
		__s32 number;
		__u32 target : 13;
		__u32 error : 12;
		__u32 band : 5;
		__u32 abi : 1;
		__u32 denied : 1;
	};
	__u64 word; /* never 0, since a target is not */
};
_Static_assert(sizeof(union cell_key) == 8, "shared with BPF");

#define HISTOGRAM_SHARDS 8
#define QUICK_CELL_BITS 9

struct cell {
	__u64 total_ns;
	__u64 max_ns;
	__u64 counts[BAND_BUCKETS];
};
_Static_assert(sizeof(struct cell) == 144, "shared with BPF");

/* What a cell has gained since it was last sent. */
struct cell_event {
	struct event header;
	union cell_key key;
	struct cell cell;
};
_Static_assert(sizeof(struct cell_event) == 168, "shared with BPF");

/* A call that no histogram holds: it has not returned, or it began before the trace. */
struct open_call {
	struct event header;
	struct thread_identity thread;
	__u64 age_ns;
	__s32 number;
	__u16 abi;
	__u16 before_trace;
};
_Static_assert(sizeof(struct open_call) == 64, "shared with BPF");

#define KERNEL_SYMBOL_SIZE 640
