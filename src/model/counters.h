/* The counters of a trace, and what one target has counted in one interval. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "stream/records.h"

struct counter {
	char *name;
	bool is_supported;
	bool is_time; /* in nanoseconds */
};

typedef ARRAY(struct counter) counter_list;

struct count {
	uint64_t value;
	/* While the target ran, and the part of that in which the counter did. */
	uint64_t enabled_ns, running_ns;
};

/* In the order of the counters. Empty if the target did not run. */
typedef ARRAY(struct count) count_list;

/* These return false if the record is malformed. */
bool counters_define(counter_list *counters, const struct record *record);
bool counts_add(count_list *counts, const struct record *record);
void counters_release(counter_list *counters);

struct estimate {
	/* Not if the machine has no such counter, or it never ran while the target did. */
	bool is_known;
	bool is_scaled;
	uint64_t value;
	struct count measured;
};

struct estimate counts_estimate(const counter_list *counters, const count_list *counts,
				const struct counter *counter);
/* One counter over another, by their names. False if either is missing, or the second is 0. */
bool counts_ratio(const counter_list *counters, const count_list *counts, const char *dividend,
		  const char *divisor, double *ratio);
