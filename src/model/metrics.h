/* What `export` serves: sums since each target was first seen, in a bounded number of series. */
#pragma once

#include "model/net_metrics.h"
#include "model/trace.h"

#define MAX_METRIC_DEVICES 16

struct call_metric {
	struct metric_histogram latency;
	uint64_t errors;
	uint64_t used_ns;
};

struct io_metric {
	struct metric_histogram latency;
	uint64_t bytes, errors, throttled;
};

struct device_metric {
	struct io_metric ops[BLOCK_OP_COUNT];
};

#define MAX_WHY_PARTS 16
#define MAX_WHY_FINDINGS 8

/* What `why` has said of one target. The names are constants. */
struct why_metrics {
	/* By enum part; they only grow. */
	uint64_t threads_ns[MAX_WHY_PARTS], requests_ns[MAX_WHY_PARTS];
	/* Of the last interval, the most important first. NULL after the last. */
	struct {
		const char *rule, *cause;
	} findings[MAX_WHY_FINDINGS];
};

struct target_metrics {
	char *strings[TARGET_STRING_COUNT];
	uint64_t running_ns; /* when it was last seen running, or to have ended */
	bool has_ended;
	bool lacks_writeback;
	struct table calls;	 /* by name */
	struct table seen_calls; /* a set: those that went to OTHER_METRIC before */
	struct table devices;	 /* by name */
	struct metric_histogram queued, throttled;
	struct net_metrics net;
	struct why_metrics why;
};

struct metrics {
	/* Set by the caller. */
	uint64_t max_calls, max_endpoints, max_targets, linger_ns;
	bool admits_every_call;
	bool has_queues, has_io, has_net;
	/* Adds an interval to `why`; NULL if that is not exported. */
	void (*add_why)(struct why_metrics *why, const struct trace *trace,
			const struct traced_target *target);

	struct table targets; /* by id and name */
	struct table lost;    /* a tally */
	uint64_t updated_realtime_ns;
};

void metrics_add_interval(struct metrics *metrics, const struct trace *trace);
/* Of what is shown, to be released by itself. */
struct metrics metrics_copy(const struct metrics *metrics);
void metrics_release(struct metrics *metrics);
