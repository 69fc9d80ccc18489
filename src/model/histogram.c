#include "model/histogram.h"

#include <sys/param.h>

uint64_t bucket_high(unsigned int bucket)
{
	return bucket + 1 < BUCKET_COUNT ? bucket_low(bucket + 1) : UINT64_MAX;
}

static struct band *band_of(const struct histogram *histogram, unsigned int bucket)
{
	array_for_each(band, &histogram->bands)
		if (band->number == bucket / BAND_BUCKETS)
			return band;
	return NULL;
}

static struct band *add_band(struct histogram *histogram, unsigned int bucket)
{
	/* One at a time: most have one or two. */
	histogram->bands.items = must(reallocarray(histogram->bands.items, ++histogram->bands.count,
						   sizeof(struct band)));

	struct band *band = &histogram->bands.items[histogram->bands.count - 1];

	*band = (struct band){ .number = bucket / BAND_BUCKETS };
	return band;
}

uint64_t histogram_count_in(const struct histogram *histogram, unsigned int bucket)
{
	const struct band *band = band_of(histogram, bucket);

	return band ? band->counts[bucket % BAND_BUCKETS] : 0;
}

void histogram_release(struct histogram *histogram)
{
	array_free(&histogram->bands);
}

uint64_t histogram_add_band(struct histogram *histogram, unsigned int first_bucket,
			    const uint64_t *counts, uint64_t total_ns, uint64_t max_ns)
{
	uint64_t added = 0;

	for (unsigned int i = 0; i < BAND_BUCKETS && first_bucket + i < BUCKET_COUNT; i++) {
		unsigned int bucket = first_bucket + i;

		if (!counts[i])
			continue;
		(band_of(histogram, bucket) ?: add_band(histogram, bucket))
			->counts[bucket % BAND_BUCKETS] += counts[i];
		added += counts[i];
		/* A flush can take a call's time just before its count is added. */
		max_ns = MAX(max_ns, bucket_low(bucket));
	}
	histogram->count += added;
	histogram->total_ns += total_ns;
	histogram->max_ns = MAX(histogram->max_ns, max_ns);
	return added;
}

void histogram_add_value(struct histogram *histogram, uint64_t value_ns)
{
	histogram_add_band(histogram, bucket_of(value_ns), (const uint64_t[BAND_BUCKETS]){ 1 },
			   value_ns, value_ns);
}

void histogram_merge(struct histogram *histogram, const struct histogram *added)
{
	array_for_each(band, &added->bands)
		histogram_add_band(histogram, band->number * BAND_BUCKETS, band->counts, 0,
				   added->max_ns);
	histogram->total_ns += added->total_ns;
}

uint64_t histogram_total_up_to(const struct histogram *histogram, uint64_t limit_ns)
{
	uint64_t total_ns = 0;

	if (histogram->max_ns <= limit_ns)
		return histogram->total_ns;
	array_for_each(band, &histogram->bands)
		for (unsigned int i = 0; i < BAND_BUCKETS; i++)
			if (band->counts[i])
				total_ns +=
					band->counts[i] *
					MIN(bucket_high(band->number * BAND_BUCKETS + i), limit_ns);
	return MIN(total_ns, histogram->total_ns);
}

uint64_t histogram_total_from(const struct histogram *histogram, uint64_t least_ns)
{
	uint64_t total_ns = 0;

	for (unsigned int bucket = bucket_of(least_ns); bucket <= bucket_of(histogram->max_ns);
	     bucket++)
		total_ns += histogram_count_in(histogram, bucket) * bucket_low(bucket);
	return total_ns;
}

uint64_t histogram_count_below(const struct histogram *histogram, uint64_t limit_ns)
{
	uint64_t count = 0;

	for (unsigned int bucket = 0; histogram->count && bucket < bucket_of(limit_ns); bucket++)
		count += histogram_count_in(histogram, bucket);
	return count;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = ((unsigned __int128)histogram->count * percent + 99) / 100, seen = 0;

	for (unsigned int bucket = 0; rank < histogram->count && bucket < BUCKET_COUNT; bucket++) {
		seen += histogram_count_in(histogram, bucket);
		if (seen >= rank)
			return MIN(histogram->max_ns,
				   bucket_low(bucket) +
					   (bucket_high(bucket) - bucket_low(bucket)) / 2);
	}
	return histogram->max_ns;
}
