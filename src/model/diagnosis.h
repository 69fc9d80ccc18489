/* `why`: all of a target's time, and what in it stands out. */
#pragma once

#include "model/hot_spot.h"
#include "model/trace.h"
#include "model/wait_causes.h"

enum cause {
	CAUSE_CPU,
	CAUSE_NEIGHBOUR,
	CAUSE_THROTTLED,
	CAUSE_DISK,
	CAUSE_LOCK,
	CAUSE_NETWORK,
	CAUSE_MEMORY,
	CAUSE_FROZEN,
	CAUSE_IDLE,
	CAUSE_COUNT,
};

/* Each piece of evidence may be missing. */
struct finding {
	enum cause cause;
	uint64_t total_ns;
	const struct stack_count *stack;
	/* Threads that waited for this through the whole interval; `stack` is then one of theirs.
	 */
	uint64_t stuck_threads;
	const struct limit *limit;
	struct delayer neighbour;
	const struct block_summary *device;
};

struct diagnosis {
	const struct traced_target *target;
	uint64_t time_ns[PART_COUNT];
	/* All but idle. */
	uint64_t busy_ns;
	uint64_t behind_own_ns;
	/* How long the whole target was frozen, if that stands out. */
	uint64_t frozen_ns;
	struct hot_spot hot_spot;
	/* Of the idle time. */
	uint64_t unclear_ns, event_loop_ns, frozen_threads_ns, stopped_threads_ns;
	const struct stack_count *unclear_stack;
	/* A freeze first, and then the largest; at least one. */
	struct finding findings[CAUSE_COUNT];
	size_t finding_count;
};

typedef ARRAY(struct diagnosis) diagnosis_list;

struct diagnosis diagnose(const struct trace *trace, const struct traced_target *target);
/* The worst first. The caller frees the array. */
diagnosis_list diagnose_all(const struct trace *trace);
/* How many threads waited at this stack through the whole interval. */
uint64_t diagnosis_stuck_at(const struct diagnosis *diagnosis, const struct stack_count *stack);
