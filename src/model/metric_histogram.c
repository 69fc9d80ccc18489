#include "model/metric_histogram.h"

void metric_histogram_add(struct metric_histogram *sum, const struct histogram *added)
{
	uint64_t below = 0;
	unsigned int bucket = 0;

	for (int limit = 0; limit < METRIC_BUCKETS; limit++) {
		for (; bucket_high(bucket) <= metric_limit_ns(limit); bucket++)
			below += histogram_count_in(added, bucket);
		sum->below[limit] += below;
	}
	sum->count += added->count;
	sum->total_ns += added->total_ns;
}
