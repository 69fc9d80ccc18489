#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "bpf/buckets.h"

struct band {
	unsigned int number;
	uint64_t counts[BAND_BUCKETS];
};

struct histogram {
	uint64_t count;
	uint64_t total_ns;
	uint64_t max_ns;
	/* Only the bands that have a value, since with --by there is a histogram for each thread.
	 */
	ARRAY(struct band) bands;
};

uint64_t histogram_count_in(const struct histogram *histogram, unsigned int bucket);
void histogram_release(struct histogram *histogram);

/* `counts` has BAND_BUCKETS entries. Returns how many values they add. */
uint64_t histogram_add_band(struct histogram *histogram, unsigned int first_bucket,
			    const uint64_t *counts, uint64_t total_ns, uint64_t max_ns);
void histogram_add_value(struct histogram *histogram, uint64_t value_ns);
void histogram_merge(struct histogram *histogram, const struct histogram *added);
/* The sum of its values, if none of them counts for more than `limit_ns`. */
uint64_t histogram_total_up_to(const struct histogram *histogram, uint64_t limit_ns);
/* Roughly: the sum of its values from `least_ns` up, and how many are below `limit_ns`. */
uint64_t histogram_total_from(const struct histogram *histogram, uint64_t least_ns);
uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit_ns);
/* Within 6.25% of the value that `percent` of all values are at or below. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent);

/* Just past the largest value in the bucket. */
uint64_t bucket_high(unsigned int bucket);
