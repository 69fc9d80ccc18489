/* Runs probes on a scope, and writes what they find to a stream. */
#pragma once

#include "bpf/block_types.h"
#include "capture/counter_names.h"
#include "bpf/sched_types.h"
#include "kernel/gate.h"
#include "scope/scope.h"
#include "stacks/options.h"
#include "stream/probe_kinds.h"
#include "stream/writer.h"

#define MAX_CHOSEN_PORTS 64

struct capture_options {
	uint64_t ring_size; /* 0: what the probes ask for */
	uint64_t map_size;
	/* It is a command's own default, which many targets may exceed. */
	bool map_size_may_grow;
	enum split split;
	/* Block I/O is not split, since that leaves out what no thread submits. */
	bool keeps_io_whole;
	uint32_t probes;	/* a bit for each enum probe_kind */
	uint32_t needed_probes; /* the others are left out where they cannot run */
	/* For `why`: also the time on a CPU, what each wait is for, and how long pauses last. */
	bool accounts_for_all_time;
	bool show_libbpf_log;
	struct gate_pass pass;
	/* If not 0, a file that is locked during the load, which other traces share. */
	int turnstile_fd;

	struct stack_options stacks;
	bool user_only;
	bool kernel_only;
	uint64_t sample_hz;

	struct counter_choices counters; /* none: the default ones */
	bool skips_neighbours;
	bool wants_wakers, wants_goroutines;
	uint64_t min_blocked_ns;
	uint32_t blocked_states; /* of enum blocked_state; 0: all */

	uint64_t slower_than_ns; /* 0: no call is listed */
	bool errors_only;
	bool choose_calls;
	bool chosen_calls[ABI_COUNT][MAX_CHOSEN_CALL];

	uint32_t devices[MAX_CHOSEN_DEVICES]; /* 0 past the last; none means all */
	uint64_t max_bios;

	uint16_t ports[MAX_CHOSEN_PORTS];
	size_t port_count; /* none means all */
};

static inline bool capture_takes_stacks(const struct capture_options *options)
{
	return options->probes & (PROBE_BIT(PROBE_PROFILE) | PROBE_BIT(PROBE_OFFCPU)) ||
	       (options->probes & PROBE_BIT(PROBE_SYSCALL) && options->slower_than_ns);
}

/* The hooks at which it needs the events of no thread outside its scope. */
uint32_t capture_gate_kinds(const struct capture_options *options);

struct capture;

/* When this returns, the probes are live. The arguments must outlive the capture. */
struct capture *capture_start(struct scope *scope, const struct capture_options *options,
			      struct stream *stream, struct error *err);
void capture_free(struct capture *capture);
/* What the user should know of how the trace is made; or NULL. */
const char *capture_notice(const struct capture *capture);
/* Keeps the end of an interval from taking the trace far past its duration. */
void capture_expect_end(struct capture *capture, uint64_t duration_ns);

/* Readable when capture_poll() has work. Call that every CAPTURE_POLL_NS in any case. */
int capture_fd(const struct capture *capture);
#define CAPTURE_POLL_NS 100000000
int capture_poll(struct capture *capture, struct error *err);
bool capture_all_targets_ended(const struct capture *capture);

/* Whether to poll again before ending the interval that was due, so that its end need not wait. */
bool capture_delays_interval(struct capture *capture, uint64_t due_ns);
/* Writes all that belongs to the interval, then the record that closes it. */
int capture_end_interval(struct capture *capture, bool is_last, struct error *err);

/* While set, a child of this thread joins the program's target when it runs exec. */
void capture_adopt_children(struct capture *capture, bool adopt);
