/*
 * All that user space and the BPF programs share besides maps and events. The settings are fixed
 * before the load, so the verifier drops the code that they rule out.
 */
#pragma once

#include <stdbool.h>

#include "bpf/block_types.h"
#include "bpf/net_types.h"
#include "bpf/sched_types.h"
#include "bpf/stat_types.h"

/*
 * What most traces leave at zero. Loading takes time even for code that the verifier drops, so a
 * second, plain build of the programs is compiled without all this.
 */
struct rare_settings {
	__u64 slower_than_ns;
	__u32 split;
	/* Under `serve`, as the tracer sees it; else 0. */
	__u32 client_pid;
	bool has_several_hierarchies;
	/* Whether the containers inside a target get tags of their own. See src/capture/parts.h. */
	bool divides_targets;
	bool may_have_namespace_targets;
	bool has_exceptions;
	bool has_boundary;
	bool padding[3];
};
_Static_assert(sizeof(struct rare_settings) == 24, "compared byte by byte");

struct settings {
	struct rare_settings rare;

	/* The scope; src/capture/filter.c sets these. */
	struct hierarchy_setting hierarchies[MAX_HIERARCHIES];
	__u32 hierarchy_count;
	/* What belongs to no other target. */
	__u32 host_target;
	/* Only what is below this cgroup is watched. */
	__u64 watched_id;
	/* False if only parts can come later. */
	bool watches_targets;
	bool has_pid_targets;
	bool hides_tracer;
	/* Whether the only hierarchy is cgroup v2, and there is no host target. */
	bool is_decided_by_v2;
	struct boundary boundary;
	struct comm_filter comm_filter;
	/* Its bit in gate_marks.h; 0 if it has none. */
	__u32 gate_mark;

	/* The options; src/capture/settings.c sets these. */
	bool has_quick_cells;
	__u32 max_neighbour_cells;
	/*
	 * The functions of the stack_*.h files are global, so that the verifier checks each only
	 * once. Linux 6.1 checks them even if nothing calls them, so each starts by testing this.
	 */
	bool takes_stacks;
	bool want_kernel_stacks;
	bool want_user_stacks;
	__u32 unwind_mode;

	bool times_queues;
	bool times_running;
	bool names_neighbours;
	bool wants_wait_facts;
	/* Of all waits; or, with only the first, of those that can be for a lock. */
	bool follows_wakers, follows_all_wakers;
	/* Of enum blocked_state; 0 if blocked time is not wanted. */
	__u32 blocked_states;
	__u64 min_blocked_ns;
	__u8 call_shapes[MAX_SHAPED_CALL];

	bool errors_only;
	bool choose_calls;
	/* Whether seccomp's function returns true to let a call through, or 0. */
	bool seccomp_says_permitted;
	bool chosen_calls[ABI_COUNT][MAX_CHOSEN_CALL];

	/* Results are for some threads, or for each, and what the kernel submits has no thread. */
	bool needs_submitter;
	bool splits_io;
	struct chosen_device chosen_devices[MAX_CHOSEN_DEVICES];

	/* Whether to find out which calls and which threads each request waits for. */
	bool follows_requests;
	__u64 tick_ns;
	__u8 message_shapes[MAX_SHAPED_CALL];

	/* What this machine can count; src/capture/stat_probe.c finds that out. */
	__u32 counter_count;
	__u32 counter_sources[MAX_COUNTERS];
};

/* What one side writes and the other reads while the trace runs. */
struct live {
	/* Set once every probe is attached, and cleared before the last flush. */
	volatile bool tracing;
	bool is_interval_end;
	/* Has the next switch set `measured_offset_ns`. */
	volatile bool is_offset_stale;
	volatile bool has_namespace_parts;
	/* Set once the walker of scripts is loaded. */
	volatile bool walks_scripts;
	/* Whether call_function.bpf.c times the calls. */
	volatile bool hooks_call_functions;
	/* Whether it gets its switches through the gate of `serve`; see turns.h. */
	volatile bool has_turns_of_gate;
	/* Whether the gate keeps the switches between bystanders from stat.bpf.c. */
	volatile bool misses_slices;
	/* A bit for each kind of namespace that a target has. */
	volatile __u32 target_namespace_kinds;
	/* Changed after scope_targets has, which makes every verdict stale. */
	volatile __u64 verdict_salt;
	__u64 trace_start_ns;
	/* From the monotonic clock to the run queues'. */
	__u64 queue_clock_offset_ns;
	volatile __u64 measured_offset_ns;
	/* Time is cut off here, since on a busy machine the last settling of all threads takes
	 * long. */
	volatile __u64 trace_end_ns;
	__u64 kernel_now_ns;
	__u64 client_pidns;
	/* While this is set, a child of the tracer joins that target when it runs exec. */
	__u32 adopting_target;
	/* An accepted socket is described by its listener, so those are found first. */
	volatile bool knows_listeners;
	volatile __u16 counts_round;
	__u64 flush_round;

	/* Probes add to these, so they keep off the cache line that every event reads. */
	__u64 last_tag __attribute__((aligned(64)));
	__u64 claim_count;
	__s64 neighbour_cells;
	__u64 samples_taken;
	/* Skipped runs of a first program that are known to have cost nothing. */
	__u64 runs_made_up;
	__u64 losses[LOSS_COUNT];

	__u64 backing_address;
	__u64 symbol_address;
	/* "name+0xOFFSET/0xSIZE [module]", or the bare address outside every symbol. */
	char symbol_text[KERNEL_SYMBOL_SIZE];
	/* Threads of each --pid target that have not exited. */
	__s64 threads_alive[MAX_TARGETS + 1];
};

#ifdef __bpf__
extern const volatile struct settings settings;
extern struct live live;

#ifdef PLAIN_BUILD
#define rare(field) ((typeof(settings.rare.field))0)
#else
#define rare(field) settings.rare.field
#endif
#endif
