/* One target's time on a CPU, and waiting for one, in one interval. */
#pragma once

#include <stdbool.h>

#include "model/histogram.h"
#include "model/tally.h"
#include "stream/records.h"

struct delayer {
	enum time_kind kind; /* TIME_WAIT for the target's own threads */
	const char *name;
	/* A container's pod, or the host's cgroup that took most; or "". */
	const char *detail;
	uint64_t total_ns;
};

typedef ARRAY(struct delayer) delayer_list;

struct runq {
	struct histogram wait, throttled;
	uint64_t total_ns[TIME_KIND_COUNT];
	uint64_t threads;
	struct table containers;   /* a tally; a key is a name, a NUL and a pod */
	struct table host_cgroups; /* a tally */
};

/* Returns false if it is malformed. */
bool runq_add(struct runq *runq, const struct record *record);
void runq_clear(struct runq *runq);

/* Unlike the histogram's total, this is the time within the interval, of open waits too. */
uint64_t runq_waiting_ns(const struct runq *runq);
/* Largest first. They add up to runq_waiting_ns(). The caller frees the array. */
delayer_list runq_delayers(const struct runq *runq);
