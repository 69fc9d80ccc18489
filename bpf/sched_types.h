/* What the scheduler probe and user space agree on. */
#pragma once

#include "bpf/stack_types.h"
#include "bpf/wait_facts.h"

/* The `number` of a CELL_OF_RUNQ cell, unless it is a neighbour's. */
enum sched_time {
	/* Whole waits for a CPU, without throttled time. */
	SCHED_WAIT,
	/* The parts of waits that are not over at a flush; and the same again, once they are. */
	SCHED_WAIT_SO_FAR,
	SCHED_WAIT_SO_FAR_ENDED,
	SCHED_THROTTLED,
	/* Waiting while the CPU was idle, which is the time that it takes to wake. */
	SCHED_BEHIND_IDLE,
	SCHED_RUNNING,
	/* One value of 0 for each thread that is alive at the end of an interval. */
	SCHED_THREAD,
	SCHED_BEHIND_OWN,
};

/* The cell's number is then the id of the cgroup whose threads had the CPU. */
#define CELL_NEIGHBOUR 1

/* What a system call's arguments say of its wait. */
enum call_shape {
	SHAPE_OTHER,
	SHAPE_DESCRIPTOR,
	SHAPE_POLL,
	SHAPE_FUTEX,
};

#define MAX_SHAPED_CALL 512

enum blocked_state {
	BLOCKED_ASLEEP = 1 << 0,
	BLOCKED_ON_DISK = 1 << 1,
};

struct wait_sum {
	__u64 total_ns;
	__u32 ended; /* waits */
	__u32 open;  /* threads that are still there at the end of an interval */
};

/* What the waits with one stack have gained. An id up to IGNORED_TAG is a tag, and has no stack. */
struct waits_event {
	struct event header;
	__u64 id;
	struct wait_sum sum;
};

/* A thread that is blocked at the end of an interval. */
struct open_wait {
	__u64 id;
	__u64 age_ns;
};

/* A thread that was asleep before the trace. User space copies its stack. */
struct sleeper {
	__u64 stack_top; /* 0 if it has no user stack */
	struct cursor cursor;
	struct stack_event event;
	__u64 addresses[MAX_KERNEL_FRAMES];
};
