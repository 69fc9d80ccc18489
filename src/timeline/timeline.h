/* What each target did in each slice of a recording, and when it did much worse than usual. */
#pragma once

#include "diagnosis/diagnosis.h"

struct slice {
	struct time_range range;
	uint64_t duration_ns, lost;
};

/* One target in one slice. What was not recorded is 0. */
struct point {
	uint32_t slice;
	bool is_spike;
	/* Its finding is one that others follow from, such as a deadlock. */
	bool is_grave;
	const struct rule *rule; /* of its first finding; NULL if it has none */
	uint64_t parts_ns[PART_COUNT];
	uint64_t requests, requests_ns, average_ns, p99_ns;
	uint64_t calls, disk_ns, blocked_ns;
	uint32_t restarts, oom_kills;
};

/* Slices that follow each other, and are all spikes. */
struct spike {
	struct time_range range;
	const struct rule *rule; /* of the worst of them, or NULL */
	double weight;
};

/* A target, and those that took its name after it. */
struct track {
	struct traced_target identity;
	ARRAY(struct point) points;
	ARRAY(struct spike) spikes; /* the worst first */
	uint64_t load_ns, restarts, oom_kills;
	bool has_requests;
};

struct timeline {
	/* Set by the caller: what was recorded. */
	uint32_t probes;
	bool has_why;

	ARRAY(struct slice) slices;
	struct table tracks; /* by target_key() */
	ARRAY(const struct track *) worst_first;
};

/* Each interval of a trace is a slice. */
void timeline_add(struct timeline *timeline, const struct trace *trace);
/* Finds the spikes, and puts the tracks in order. */
void timeline_finish(struct timeline *timeline);
void timeline_release(struct timeline *timeline);

/* Or NULL. */
const struct track *timeline_track_of(const struct timeline *timeline,
				      const struct traced_target *target);
/* Work and waiting, and the time of requests: all that grows when a target is in trouble. */
uint64_t point_load_ns(const struct point *point);
/* Of that, the waits of its threads. */
uint64_t point_held_up_ns(const struct point *point);

static inline bool timeline_has(const struct timeline *timeline, enum probe_kind probe)
{
	return timeline->probes & PROBE_BIT(probe);
}
