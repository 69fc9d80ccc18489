/*
 * Everything that is known about a trace is a record. The model reads these and nothing else.
 * A record is this header, a body of fixed-width fields, and a tail of strings or numbers. It
 * holds no pointer, no kernel address, and no number that only one machine can interpret.
 *
 * Recordings and clients of `serve` get these as they are. So a field is only ever added at the end
 * of a body, where 0 must mean "not known": that is what it reads as in an older, shorter body. An
 * older reader skips a new type of record, but refuses a new value of an enumeration.
 *
 * A new type needs a row in record_types.c. It carries codes and numbers, and leaves the wording to
 * the views, so that an old recording gets a later release's sentences.
 */
#pragma once

#include <stdint.h>

#include "bpf/block_ops.h"
#include "bpf/buckets.h"
#include "bpf/namespace_kinds.h"
#include "bpf/net_kinds.h"
#include "bpf/wait_facts.h"

#define RECORD_MAX_SIZE (1 << 20)

enum record_type {
	RECORD_START = 1,
	RECORD_TARGET,
	RECORD_TARGET_STATE,
	RECORD_INTERVAL,
	RECORD_LOST,
	RECORD_ADVICE,
	RECORD_CALLS,
	RECORD_OPEN_CALL,
	RECORD_FILE,
	RECORD_FRAME,
	RECORD_NAME,
	RECORD_SAMPLE,
	RECORD_SAMPLES_TAKEN,
	RECORD_SOURCE,
	RECORD_SLOW_CALL,
	RECORD_MOVE,
	RECORD_BLOCK_IO,
	RECORD_OPEN_REQUEST,
	RECORD_COUNTER,
	RECORD_COUNT,
	RECORD_WAIT,
	RECORD_TIME,
	RECORD_LIMIT,
	RECORD_CONTENTS,
	RECORD_STORED,
	RECORD_CODE_ENDED,
	RECORD_BEHIND_OWN,
	RECORD_COMMAND_LINE,
	RECORD_FILTERS,
	RECORD_EXCHANGES,
	RECORD_NET_TOTALS,
	RECORD_LISTENER,
	RECORD_SLOW_EXCHANGE,
	RECORD_DNS,
	RECORD_WAKE,
	RECORD_LOCK_OWNER,
	RECORD_GOROUTINES,
	RECORD_EXITS,
	RECORD_BAD_CLOSE,
	RECORD_GAP,
	RECORD_TYPE_END,
};

struct record {
	uint32_t size; /* of header, body and tail, without the padding to 8 bytes */
	uint16_t type;
	uint16_t body_size; /* lets a body grow at its end without moving the tail */
	uint64_t time_ns;   /* since the start of the trace */
};

/* What a stream has that the oldest ones lack, where no single record can show it. */
enum trait {
	TRAIT_BEHIND_OWN = 1 << 0,
	/* The network probe ran. `why` goes on without it. */
	TRAIT_NETWORK = 1 << 1,
	/* These two were asked for. `why` has a part of each for its own use. */
	TRAIT_WAKERS = 1 << 2,
	TRAIT_GOROUTINES = 1 << 3,
};

/* Tail: the kernel's clock source, if it is known. */
struct start_record {
	uint64_t realtime_ns;
	uint64_t sample_hz;
	uint64_t is_open_ended; /* targets may come later */
	uint64_t traits;
};

/* What the sums of a recording can be grouped by, besides its targets. */
enum detail {
	DETAIL_CGROUP_NAMESPACE = 1 << 0,
	DETAIL_PROCESS = 1 << 1,
	DETAIL_THREAD = 1 << 2,
	/* The containers inside a wider target are targets of their own. */
	DETAIL_CONTAINER = 1 << 3,
};

/* Starts a recording. Tail: the names of the commands that it was made with. */
struct contents_record {
	uint16_t details;
	uint16_t io_details;
	/* It was made through `serve`, so its paths are those that its maker saw. */
	uint32_t is_served;
};

/*
 * One of these starts a trace for each option that leaves something out, after one with no name
 * that only says that the filters are known. Tail: the option's name; its value, or "" for a flag.
 */
struct filters_record {
	uint64_t probes; /* those that it narrows, or 0 for all */
};

extern const char *const namespace_names[NAMESPACE_COUNT];

struct namespace_id {
	uint64_t dev;
	uint64_t ino; /* 0 if unknown */
};

enum target_string {
	TARGET_ID,
	TARGET_NAME,
	TARGET_RUNTIME,
	TARGET_POD,
	TARGET_IMAGE,
	TARGET_CGROUP,
	TARGET_STRING_COUNT,
};

/*
 * A second one for the same target means that it was restarted.
 * Tail: the strings of enum target_string, empty where they do not apply.
 */
struct target_record {
	uint32_t target; /* 1, 2, ... in the order of these records; so are files and frames */
	uint32_t pid;
	uint64_t cgroup_id;
	struct namespace_id namespaces[NAMESPACE_COUNT];
};

enum target_state {
	TARGET_RUNNING,
	TARGET_FROZEN,
	TARGET_ENDED,
	/* It ended long ago, and its number will not be restarted. */
	TARGET_FORGOTTEN,
};

struct target_state_record {
	uint32_t target;
	uint32_t state;
};

/* Closes the interval that began at the previous one, or at the start. */
struct interval_record {
	uint64_t is_last;
};

/* Nothing was recorded for so long. The stream's times leave that out. Only a replay writes it. */
struct gap_record {
	int64_t length_ns; /* below 0 if the clock was set back */
	/* It lies before the first interval, and so only moves the start. */
	uint64_t is_at_start;
};

/* Tail: the cause. */
struct lost_record {
	uint64_t count;
};

enum advice_topic {
	/* These two are given once, and hold from then on. */
	ADVICE_ON_TARGET,
	ADVICE_ON_FILE,
	/* Given in each interval that it holds for. */
	ADVICE_ON_DISK,
	/* The same, after an empty sentence that withdraws the earlier ones for that process. */
	ADVICE_ON_PROCESS,
};

/* Tail: a sentence on what would make this target's results better. */
struct advice_record {
	uint32_t target;
	uint32_t topic;
	uint64_t container_pid;
};

/* How the sentences start that a view must be able to find. */
#define ADVICE_NO_WRITEBACK "Writeback is not included: "
#define ADVICE_NOT_STORED "The store has no copy of "
#define ADVICE_NAMES_LATE "Some stacks lack frames or names: "
#define ADVICE_NO_NAMES "No names from "
#define ADVICE_NO_GOROUTINES "Goroutines are missing: "
#define ADVICE_IO_LIMIT "It is at its I/O limit: "

struct record_thread {
	uint32_t target;
	uint32_t pid;
	uint32_t tid;
	uint32_t container_pid;
	char comm[16];
	char process_comm[16];
	uint32_t birth; /* tells apart processes that had the same pid */
	uint32_t cgroup_namespace;
	uint64_t named_ns; /* when the thread had those names; 0 for the time of the record */
};

/*
 * A record_thread and a sample_record start other bodies, so their later fields go here. This ends
 * every body that starts with a record_thread, followed by its own size in 64 bits.
 */
struct record_extras {
	/* Tells apart threads that had the same id. 0 for one that is older than the trace. */
	uint64_t thread_start_ns;
};

/* How a process was started, or what it has renamed that to. Tail: its arguments. */
struct command_line_record {
	struct record_thread thread;
	uint64_t is_cut;
};

enum move_kind {
	MOVE_ENTERED,
	MOVE_LEFT,
	MOVE_NAMESPACES,
	MOVE_KIND_COUNT,
};

/* At the time that it was noticed. */
struct move_record {
	struct record_thread thread;
	uint64_t kind;
	uint32_t namespaces[NAMESPACE_COUNT]; /* inodes, after the move */
};

/* More calls for one band of a histogram. Tail: the call's name; the error's name, or "". */
struct calls_record {
	struct record_thread thread; /* only its target, unless the trace was split finer */
	uint32_t first_bucket;
	uint32_t denied;

	uint64_t total_ns;
	uint64_t max_ns;
	uint64_t counts[BAND_BUCKETS];
};

/* A call that is in no histogram. Tail: its name. */
struct open_call_record {
	struct record_thread thread;
	uint64_t age_ns;
	uint32_t before_trace; /* then the age is a lower bound */
	uint32_t has_returned;
};

/* More requests for one band of a histogram, or more of its totals. Tail: the device's name. */
struct block_io_record {
	struct record_thread thread; /* only its target, unless the trace was split finer */
	uint32_t op;
	uint32_t first_bucket;
	uint64_t bytes;
	uint64_t errors;
	uint64_t throttled;
	uint64_t total_ns;
	uint64_t max_ns;
	uint64_t counts[BAND_BUCKETS];
};

/* A block request that is in flight at the end of the interval. Tail: the device's name. */
struct open_request_record {
	struct record_thread thread;
	uint64_t age_ns;
	uint32_t bytes;
	uint32_t op;
};

/* Defined before its first count. Tail: its name. */
struct counter_record {
	uint32_t counter; /* 1, 2, ... */
	uint16_t is_supported;
	uint16_t is_time;
};

/* What a counter has gained. Running is less than enabled if it had to take turns with others. */
struct count_record {
	struct record_thread thread; /* only its target, unless the trace was split finer */
	uint64_t counter;
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/*
 * The rest of the body is what a debug file must agree with.
 * Tail: the path as its process sees it; the build id in hexadecimal, or ""; its debug link, or "".
 */
struct file_record {
	uint32_t file;
	uint32_t link_crc;
	uint64_t text_address, text_size;
};

/* The store has a copy of the file, or of one of its debug files. Tail: its name there. */
struct stored_record {
	uint64_t file;
};

/* A use may come this long after an end: events wait for up to 10 s for their container's name. */
#define LATE_USE_NS UINT64_C(15000000000)

/* No new stack will have these frames, nor any of this file. Tail: 32-bit frame numbers. */
struct code_ended_record {
	uint64_t file; /* or 0 */
};

enum frame_kind {
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_KIND_COUNT,
};

/* What a frame is in a process that runs an interpreter. */
enum frame_role {
	FRAME_IS_NATIVE,
	/* A function of the script. Its kind is FRAME_JIT, which is how older readers show it. */
	FRAME_IS_SCRIPT,
	/* The rest are the interpreter's own code. This leads to a script's frame. */
	FRAME_IS_DISPATCH,
	/* This works for the innermost script frame, or passes its call on. */
	FRAME_IS_HELPER,
	/* This is in a stack with no script frames. */
	FRAME_IS_INTERPRETER,
	FRAME_ROLE_COUNT,
};

/* A place in code, defined before the first stack that has it. Tail: with a role, the language. */
struct frame_record {
	uint32_t frame;
	uint32_t file;	 /* 0 if unknown */
	uint64_t offset; /* in the file; for the kernel and JIT code, in the function */
	uint64_t kind;
	uint64_t address; /* as the file's symbols have it; 0 unless it is being recorded */
	uint64_t role;
};

/* Tail: the function's name. A second one for a script's frame is a perf map's, and ends that role.
 */
struct name_record {
	uint64_t frame;
};

/*
 * One level of a frame's source. Its own function comes first, then each function inlined there.
 * Tail: the inlined function's name, or ""; the source file, or "".
 */
struct source_record {
	uint32_t frame;
	uint32_t line; /* 0 if unknown */
};

/* Whether a stack reached its thread's first frame, and if not, why. */
enum stack_end {
	STACK_WHOLE,
	STACK_NO_UNWIND_DATA,
	STACK_NO_FRAME_POINTER,
	STACK_NO_JIT_FRAME_POINTER,
	STACK_UNKNOWN_CODE,
	STACK_CODE_REPLACED,
	STACK_UNREADABLE,
	STACK_TOO_DEEP,
	STACK_RING_FULL,
	STACK_32_BIT,
	STACK_NO_SCRIPT_FRAMES,
	STACK_END_COUNT,
};

/* Tail: 32-bit frame numbers, outermost first. */
struct sample_record {
	struct record_thread thread;
	uint32_t end;
	uint32_t was_copied;
};

/* At the time of its return. Tail: as a sample's. */
struct slow_call_record {
	struct sample_record sample;
	uint64_t duration_ns;
	char name[32];
	char error[16]; /* or "" */
};

/* More blocked time for one stack. Tail: as a sample's. */
struct wait_record {
	struct sample_record sample;
	uint64_t total_ns;
	uint32_t ended; /* waits */
	uint32_t open;	/* threads that are still there; only at the end of an interval */
	uint64_t facts; /* enum wait_fact */
	/* For how long each of those threads has been there; 0 unless it is for `why`. */
	uint64_t open_ns;
};

enum party_kind {
	/* A thread of the waiter's own target. */
	PARTY_OWN,
	PARTY_CONTAINER,
	PARTY_HOST,
	PARTY_KERNEL_THREAD,
	PARTY_TIMER,
	PARTY_DISK,
	PARTY_NETWORK,
	PARTY_INTERRUPT,
	/* The lock names an owner that no longer exists. */
	PARTY_ENDED,
	PARTY_KIND_COUNT,
};

/* Who has ended a wait, or owns what is waited for. */
struct record_party {
	uint32_t kind;
	uint32_t pid, tid; /* only of an owner */
	uint32_t end;	   /* of its stack */
	char comm[16];
	char container[96]; /* for PARTY_CONTAINER */
};

/*
 * RECORD_WAKE: more waits with one stack, which were ended from one stack.
 * RECORD_LOCK_OWNER: one thread's wait for a lock, at the end of the interval.
 * Tail: three stacks as a sample's: the waiter's, the party's, and that of the party's own wait.
 */
struct link_record {
	struct sample_record waiter;
	uint32_t facts; /* enum wait_fact */
	uint16_t waiter_depth, party_depth;
	struct record_party party;
	uint64_t total_ns, count;

	/* The rest is only for `why`; see struct link_sum. */
	uint64_t held_ns, handoffs;
	/* The party's longest wait in that time. */
	uint64_t meanwhile_ns;
	uint16_t meanwhile_end, meanwhile_facts;
	uint32_t meanwhile_peer; /* a peer_mark(), or 0 */
};

/* An estimate of the time for which goroutines were parked at one stack. Tail: as a sample's. */
struct goroutines_record {
	struct sample_record sample;
	uint64_t total_ns;
	uint64_t samples;
	/* A bit for each frame, from the outermost, whose function seems to hold a mutex there. */
	uint64_t holding_frames;
};

enum exit_kind {
	EXIT_SHORT_LIVED,
	EXIT_KILLED_FOR_MEMORY,
	EXIT_KIND_COUNT,
};

/* More processes of one name that have ended. The thread is the last of them. */
struct exits_record {
	struct record_thread thread;
	uint32_t kind, count;
	uint64_t cpu_ns, life_ns;
};

/* A sample was in a close() that could only fail. */
struct bad_close_record {
	struct record_thread thread;
	uint64_t limit; /* RLIMIT_NOFILE */
};

enum time_kind {
	/* Whole waits for a CPU, without throttled time. */
	TIME_WAIT,
	/* The parts of waits that are not over yet; and the same again, once they are. */
	TIME_WAIT_SO_FAR,
	TIME_WAIT_SO_FAR_ENDED,
	TIME_THROTTLED,
	TIME_RUNNING,
	/* A value of 0 for each thread that is alive at the end of the interval. */
	TIME_THREAD,
	/* Who had the CPU during the waits, where it was not the target itself. */
	TIME_BEHIND_IDLE,
	TIME_BEHIND_CONTAINER,
	TIME_BEHIND_HOST,
	TIME_BEHIND_UNKNOWN,
	TIME_KIND_COUNT,
};

/* Time on a CPU, or waiting for one. Tail: a neighbour's name, or its cgroup; and its pod. */
struct time_record {
	struct record_thread thread;
	uint32_t kind;
	uint32_t first_bucket;
	uint64_t total_ns;
	uint64_t max_ns;
	uint64_t counts[BAND_BUCKETS];
};

/* Without TRAIT_BEHIND_OWN there are none, and this is what the others leave of the waits. */
struct behind_own_record {
	struct record_thread thread;
	uint64_t total_ns;
};

enum limit_kind {
	LIMIT_CPU,
	LIMIT_MEMORY,
	LIMIT_KIND_COUNT,
};

/* A limit on the target's cgroup or one above, and what it did since the last. Tail: the cgroup. */
struct limit_record {
	uint32_t target;
	uint16_t kind;
	uint16_t is_own;
	uint64_t amount;  /* millionths of a CPU, or bytes */
	uint64_t periods; /* of the CPU quota */
	uint64_t hits;	  /* periods that were throttled, or times that memory ran up against it */
	uint64_t period_ns;
	/* Of files' pages, those that were read again soon after they had been dropped. */
	uint64_t reread_bytes;
	uint64_t is_high; /* it is memory.high */
};

/* Counted in the kernel, apart from the samples: those shown and those lost add up to it. */
struct samples_taken_record {
	uint64_t count;
};

/* The tail of each record that has an endpoint. Those that do not apply are empty, or left out. */
enum endpoint_string {
	ENDPOINT_ADDRESS, /* as text; a Unix socket's path, or @name */
	ENDPOINT_HOST,	  /* the name that DNS gave the address for */
	ENDPOINT_CONTAINER,
	ENDPOINT_POD,
	ENDPOINT_ERROR, /* the name of an errno, or of a DNS result */
	ENDPOINT_QUERY,
	ENDPOINT_STRING_COUNT,
};

/* One of a target's listeners, or one of its peers. */
struct record_endpoint {
	uint8_t protocol; /* enum net_protocol */
	uint8_t is_listener;
	uint16_t port;
};

/* More exchanges for one band of a histogram. */
struct exchanges_record {
	struct record_thread thread; /* only its target, unless the trace was split finer */
	struct record_endpoint endpoint;
	uint16_t kind; /* enum exchange_kind */
	uint16_t first_bucket;
	/* The ephemeral ports, if these are connects that found none free. */
	uint32_t lowest_port, highest_port;
	uint64_t total_ns;
	uint64_t max_ns;
	uint64_t counts[BAND_BUCKETS];
};

struct net_totals_record {
	struct record_thread thread;
	struct record_endpoint endpoint;
	uint32_t unused;
	uint64_t totals[NET_TOTAL_COUNT];
	/* From an answer's first piece to one that came after a pause, and may be the real answer.
	 */
	uint64_t late_ns;
};

/* A listener's queue of connections that wait to be accepted, since its last such record. */
struct listener_record {
	struct record_thread thread;
	struct record_endpoint endpoint;
	uint32_t backlog;
	uint32_t queue_max;
	uint32_t drops;
	uint64_t queued; /* only at the end of an interval */
};

/* At the time of its answer. */
struct slow_exchange_record {
	struct record_thread thread;
	struct record_endpoint endpoint;
	uint32_t unused;
	uint64_t duration_ns;
};

/* One query to the name server that is the endpoint. */
struct dns_record {
	struct record_thread thread;
	struct record_endpoint endpoint;
	uint32_t is_answered;
	uint64_t duration_ns; /* or until it was sent again, or given up on */
};
