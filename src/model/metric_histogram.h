/* A histogram as Prometheus has it: a few buckets, each with all values below its limit. */
#pragma once

#include "model/histogram.h"

/* The limits are 2^10, 2^12, ... 2^34 ns, which no bucket of the kernel's straddles. */
#define METRIC_BUCKETS 13
/* The label of the sum of all that has no series of its own. */
#define OTHER_METRIC "other"

static inline uint64_t metric_limit_ns(int bucket)
{
	return UINT64_C(1) << (10 + 2 * bucket);
}

struct metric_histogram {
	uint64_t below[METRIC_BUCKETS];
	uint64_t count, total_ns;
};

void metric_histogram_add(struct metric_histogram *sum, const struct histogram *added);
