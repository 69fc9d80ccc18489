/* What the BPF programs and src/capture agree on: settings, map entries and ring events. */
#pragma once

#ifdef __bpf__
#include "vmlinux/types.h"
#else
#include <linux/types.h>
#endif

#include "bpf/buckets.h"
#include "bpf/namespace_kinds.h"

/*
 * The kernel knows a target by a tag, which is never used again. src/capture/routes.h turns tags
 * into the targets of the stream.
 */
#define TAG_BITS 24
/* An enumeration only so that the compiler tells it from a target's number in the stream. */
enum tag {
	NO_TARGET,
	/* For a container that is left out, even where what is around it is traced. */
	IGNORED_TAG = (1 << TAG_BITS) - 1,
};
/* Marks a cgroup that is collected until user space has looked at it. Its children are not. */
#define PROVISIONAL_BIT (1U << 31)
/* At the start; their tags count from 1. */
#define MAX_TARGETS 4096
#define MAX_HIERARCHIES 4
#define MAX_CGROUP_DEPTH 64
#define MAX_NAMESPACE_DEPTH 33
#define COMM_SIZE 16
#define MAX_RING_SIZE (1 << 30)
/* What the program of a trace event returns, so that other users of the event still get it. */
#define KEEP_EVENT 1

/* A cgroup hierarchy that has targets, and how to get from a task to its cgroup there. */
struct hierarchy_setting {
	__s32 id;	 /* 0 is cgroup v2 */
	__s32 subsystem; /* index of a v1 controller bound to it, or -1 */
};
_Static_assert(sizeof(struct hierarchy_setting) == 8, "shared with BPF");

#define SCOPE_KEY_NAMESPACE MAX_HIERARCHIES
/* A layer is added to a key's space. That of parts has the containers that divide the targets. */
#define LAYER_TARGETS 0
#define LAYER_PARTS (2 * MAX_HIERARCHIES)

struct scope_key {
	__u64 id;    /* of the cgroup, or the namespace's inode */
	__u64 space; /* index of the hierarchy, or SCOPE_KEY_NAMESPACE; plus the layer */
};
_Static_assert(sizeof(struct scope_key) == 16, "shared with BPF");

enum loss {
	LOSS_RING_FULL,
	LOSS_MAP_FULL,
	LOSS_THREAD_STATE,
	LOSS_CHILD_NOT_FOLLOWED,
	LOSS_CGROUP_NOT_WATCHED,
	LOSS_TOO_MUCH_IO,
	LOSS_PROBE_SKIPPED,
	LOSS_COUNT,
};

/* Pids are as the tracer sees them, and 0 where it cannot. */
struct thread_identity {
	__u32 pid;
	__u32 tid;
	__u32 container_pid;
	enum tag target;
	char comm[COMM_SIZE];
	char process_comm[COMM_SIZE];
	__u32 birth; /* tells apart processes that had the same pid */
	__u32 cgroup_namespace;
	/* As whoever asked for the trace sees them. */
	__u32 shown_pid;
	__u32 shown_tid;
	__u64 start_ns; /* tells apart threads that had the same tid */
};
_Static_assert(sizeof(struct thread_identity) == 72, "shared with BPF");

enum event_type {
	EVENT_CELL = 1,
	EVENT_EARLIER_CALL,
	EVENT_SAMPLE,
	EVENT_SLOW_CALL,
	EVENT_CGROUP_ENTERED,
	EVENT_CGROUP_EXEC,
	EVENT_CGROUP_REMOVED,
	EVENT_MOVE,
	EVENT_WAIT_STACK,
	EVENT_WAITS,
	EVENT_COMMAND_LINE,
	EVENT_LISTENER,
	EVENT_SLOW_EXCHANGE,
	EVENT_DNS,
	EVENT_SCRIPT_CODE,
	EVENT_SCRIPT_STACK,
	EVENT_WAKER_STACK,
	EVENT_LINK,
	EVENT_EXIT,
	EVENT_VALUE,
};

struct event {
	__u32 type;
	__u32 size; /* with this header; a multiple of 8 */
	__u64 time_ns;
};
_Static_assert(sizeof(struct event) == 16, "shared with BPF");

/* Scope */

/* What a client of `serve` may see. A task must be inside each part that is set. */
struct boundary {
	__u64 cgroup_id;
	__s32 hierarchy;
	__u32 pid_namespace;

	/* The tasks that this user could ptrace, if they had only these capabilities. */
	__u32 has_owner;
	__u32 owner;
	__u64 capabilities;
};
_Static_assert(sizeof(struct boundary) == 32, "shared with BPF");

/* Shell patterns, as an automaton with one bit for each position in them. */
struct comm_filter {
	__u64 starts, ends;
	__u64 stars;	    /* positions that any byte can stay at */
	__u64 accepts[256]; /* positions that each byte can reach from the one before */
};

/* Odd, so that a salt comes back only after every other has been used. */
#define SALT_STEP 0x9e3779b97f4a7c15ULL

#define MAX_WATCHED_DEPTH 32
#define CGROUP_NAME_SIZE 256
#define CGROUP_PATH_SIZE 1024

struct cgroup_event {
	struct event header;
	enum tag tag;
	/* At an exec: whether the process has a mount or pid namespace that the tracer has not. */
	__u32 is_isolated;
};

struct cgroup_entered_event {
	struct cgroup_event cgroup;
	__u16 layer;
	__u16 level;
	__u32 path_length;
	__u64 ancestors[MAX_WATCHED_DEPTH];		/* ids from the root down, its own last */
	char path[CGROUP_PATH_SIZE + CGROUP_NAME_SIZE]; /* below the watched cgroup */
};

/* A thread is now in another target, or in other namespaces. */
struct move_event {
	struct event header;
	struct thread_identity thread;
	__u32 namespaces[NAMESPACE_COUNT];
	enum tag from_target;
	__u32 has_new_namespaces;
};

#define COMMAND_LINE_SIZE 1024

struct command_line_event {
	struct event header;
	struct thread_identity thread;
	__u64 size; /* of all of it, which may be more than is here */
	char arguments[COMMAND_LINE_SIZE];
};

/* Histograms */

/* What has cells of its own, within a target. */
enum split {
	SPLIT_NONE,
	SPLIT_PROCESS,
	SPLIT_THREAD,
	SPLIT_CGROUP_NAMESPACE,
};

enum call_abi {
	ABI_NATIVE,
	ABI_COMPAT,
	ABI_COUNT,
};

/* Calls with a higher number cannot be chosen with --syscall. */
#define MAX_CHOSEN_CALL 1024

/* Each histogram is kept as cells of one band of buckets, made when first needed. */
struct cell_key {
	__s32 number;
	enum tag target;
	__u16 error;
	__u8 band;
	__u8 flags;
	__u32 shard;
	__u64 split_id; /* see enum split */
};
_Static_assert(sizeof(struct cell_key) == 24, "shared with BPF");

/* Whose cell it is, in the upper bits of its flags. The lower ones are that probe's own. */
enum cell_flag {
	CELL_COMPAT = 1 << 0,
	CELL_DENIED = 1 << 1,
	/* Only its total is used, and there are too many of its kind for the quick array. */
	CELL_TOTAL_ONLY = 1 << 3,

	CELL_OF_SYSCALL = 0 << 4,
	CELL_OF_RUNQ = 1 << 4,
	CELL_OF_BLOCK = 2 << 4,
	CELL_OF_NET = 3 << 4,
	CELL_OWNER_MASK = 15 << 4,
};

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
	struct cell_key key;
	struct thread_identity thread; /* only its target, unless cells are split */
	__u64 named_ns;		       /* when the thread had those names */
	struct cell cell;
};
_Static_assert(sizeof(struct cell_event) == 264, "shared with BPF");

/* One value, for which no cell could be made just then. */
struct value_event {
	struct event header;
	struct cell_key key;
	__u64 value_ns;
};
_Static_assert(sizeof(struct value_event) == 48, "shared with BPF");

/* A call that no histogram holds: it has not returned, or it began before the trace. */
struct open_call {
	struct event header;
	struct thread_identity thread;
	__u64 age_ns;
	__s32 number;
	__u16 abi;
	__u16 before_trace;
};
_Static_assert(sizeof(struct open_call) == 104, "shared with BPF");

#define KERNEL_SYMBOL_SIZE 640
