/* One target's time on a CPU, and waiting for one, in one interval. */
#pragma once

#include <stdbool.h>

#include "model/histogram.h"
#include "model/tally.h"
#include "stream/records.h"

enum delayer_kind {
	DELAYER_OWN,
	DELAYER_IDLE,
	DELAYER_CONTAINER,
	DELAYER_HOST,
	DELAYER_UNKNOWN,
	/* The wait was counted, and who had the CPU then was lost. */
	DELAYER_LOST,
	DELAYER_KIND_COUNT,
};

struct delayer {
	enum delayer_kind kind;
	const char *name;
	/* A container's pod, or the host's cgroup that took most; or "". */
	const char *detail;
	uint64_t total_ns;
};

typedef ARRAY(struct delayer) delayer_list;

struct runq {
	struct histogram wait, throttled;
	uint64_t total_ns[TIME_KIND_COUNT];
	/* Without `measures_own`, it is what the others leave of the waits. */
	uint64_t behind_own_ns;
	bool measures_own;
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
