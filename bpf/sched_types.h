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
	SHAPE_WRITE,
	SHAPE_FILE_LOCK,
	SHAPE_CLOSE,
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

/* A thread at the end of an interval. */
struct listed_thread {
	struct thread_identity thread;
	/* A lock knows its owner by these. */
	__u32 own_tid, pid_namespace;

	/* The rest is 0 unless it is blocked. */
	__u64 wait_id;
	__u64 age_ns;
	__u64 futex_address;
	__u32 futex_word;
	__u32 object; /* see struct wait_call */
	/* Of the kernel's mutex that it waits for, where the kernel tells that. */
	__u32 owner_pid, owner_tid;
};

/* Where a wake-up was made. The `facts` of an EVENT_WAKER_STACK. */
enum wake_context {
	/* By a thread in scope, in a system call. Only this has user frames. */
	WAKE_IN_CALL,
	WAKE_BY_OUTSIDER,
	/* The rest have only kernel frames. The current thread has nothing to do with this one. */
	WAKE_IN_INTERRUPT,
	WAKE_BY_KERNEL_THREAD,
	/* In a fault, at its exit, or in an interrupt that came from user mode. */
	WAKE_OUTSIDE_CALL,
};

/* Of a waker's stack. The frames that it lacks are zeros. */
#define WAKER_KERNEL_FRAMES 24

/* What is the same for all wake-ups of one link. */
struct link_ends {
	__u64 waiter_id;
	/* The waker's own longest wait while it was waited for, and the peer of that; or 0. */
	__u64 meanwhile_id;
	__u32 meanwhile_peer;
	/* The waker's. The cgroup is 0 if it is in the waiter's target. */
	enum tag tag;
	__u64 cgroup;
};

struct link_sum {
	__u64 total_ns, count;
	/* For how long the waker can have held what was waited for, and waited during that. */
	__u64 held_ns, meanwhile_ns;
	/* Wake-ups by a thread that had itself waited for the same thing. */
	__u64 handoffs;
};

/* What the waits with one stack, ended from one stack, have gained. */
struct link_event {
	struct event header;
	__u64 id; /* that of its EVENT_WAKER_STACK */
	struct link_ends ends;
	struct link_sum sum;
};

struct exit_event {
	struct event header;
	struct thread_identity thread;
	__u64 life_ns, cpu_ns;
	__u64 was_killed_for_memory;
};

/* A thread that was asleep before the trace. User space copies its stack. */
struct sleeper {
	__u64 stack_top; /* 0 if it has no user stack */
	struct cursor cursor;
	struct stack_event event;
	__u64 addresses[MAX_KERNEL_FRAMES];
};
