/* What the records say of the current interval. */
#pragma once

#include "base/wall_clock.h"
#include "model/filters.h"
#include "model/groups.h"
#include "stream/writer.h"

struct gap {
	uint64_t time_ns;
	int64_t length_ns, with_earlier_ns;
};

struct trace {
	struct start_record start;
	char clock_source[32]; /* or "" */
	struct filters filters;
	/* Of the interval, since the start of the trace. */
	uint64_t from_ns, to_ns;
	bool is_last_interval;
	/* The targets of the stream, by number. A forgotten one lasts until its interval ends. */
	struct table sources;
	uint32_t last_number;
	struct groups groups;
	/* What to show, once the interval has ended: sources and groups. */
	ARRAY(const struct traced_target *) targets;
	struct code code;
	counter_list counters;
	struct table lost; /* a tally */
	uint64_t samples_taken;
	ARRAY(struct gap) gaps;
	struct stream widener;
	/* Its code, counters and filters are another trace's. */
	bool is_branch;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define trace_for_each_target(target, trace)                                                 \
	for (const struct traced_target **target##_at = (trace)->targets.items, *target;     \
	     target##_at && target##_at < (trace)->targets.items + (trace)->targets.count && \
	     (target = *target##_at);                                                        \
	     target##_at++)
// NOLINTEND(bugprone-macro-parentheses)

enum trace_progress {
	TRACE_GOES_ON,
	/* Show it, then call trace_next_interval(). */
	TRACE_INTERVAL_ENDED,
	TRACE_BAD_RECORD,
};

enum trace_progress trace_apply(struct trace *trace, const struct record *record);
void trace_next_interval(struct trace *trace);
void trace_release(struct trace *trace);

/*
 * A trace with no target yet, which knows all the code that `trunk` does. It takes no record that
 * defines code, and is of no use once the trunk has taken one.
 */
struct trace trace_branch(const struct trace *trunk);
/* Gives a branch one of its trunk's targets, with no results. */
void trace_adopt(struct trace *branch, const struct traced_target *source);

/* By the clock: the interval, and a gap. */
struct time_range trace_range(const struct trace *trace);
struct time_range trace_gap_range(const struct trace *trace, const struct gap *gap);
/* Whether time was left out in the interval, or just before it. */
bool trace_shows_gap(const struct trace *trace, const struct gap *gap);

/* The target of the stream with that number, or NULL. */
struct traced_target *trace_source(const struct trace *trace, uint32_t number);

const char *target_state_name(enum target_state state);
/* Why a target has no result: "lost", "ended", "frozen" or "idle". */
const char *trace_why_empty(const struct trace *trace, const struct traced_target *target);
