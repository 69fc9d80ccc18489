#include <sys/param.h>

#include "model/histogram.h"
#include "tests/unit/unit.h"

/* As the kernel sends it: in the band that holds its bucket. */
static void add_value(struct histogram *histogram, uint64_t value)
{
	unsigned int bucket = bucket_of(value);
	uint64_t counts[BAND_BUCKETS] = {};

	counts[bucket % BAND_BUCKETS] = 1;
	histogram_add_band(histogram, bucket - bucket % BAND_BUCKETS, counts, value, value);
}

static int compare_values(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

TEST(buckets_cover_all_values_with_no_gap)
{
	assert_int_equal(bucket_low(0), 0);
	assert_int_equal(bucket_of(UINT64_MAX), BUCKET_COUNT - 1);
	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		uint64_t low = bucket_low(bucket), high = bucket_high(bucket);

		assert_true(low < high);
		assert_int_equal(bucket_of(low), bucket);
		assert_int_equal(bucket_of(low + random_below(high - low)), bucket);
		assert_int_equal(bucket_of(high - 1), bucket);
	}
}

TEST(every_percentile_is_within_7_percent)
{
	for (int round = 0; round < 500; round++) {
		size_t count = 1 + random_below(round % 2 ? 10 : 1000);
		unsigned int shift = 12 + random_below(50), spread = 1 + random_below(64 - shift);
		cleanup(histogram_release) struct histogram histogram = {};
		uint64_t values[1000], total = 0;

		for (size_t i = 0; i < count; i++) {
			values[i] = random_bits() >> (shift + random_below(spread));
			total += values[i];
			add_value(&histogram, values[i]);
		}
		qsort(values, count, sizeof(*values), compare_values);
		assert_int_equal(histogram.count, count);
		assert_int_equal(histogram.total_ns, total);
		assert_int_equal(histogram.max_ns, values[count - 1]);
		for (size_t percent = 1, index = 0; percent <= 100; percent++) {
			while ((index + 1) * 100 < percent * count)
				index++;

			uint64_t exact = values[index], margin = exact * 7 / 100;

			assert_in_range(histogram_percentile(&histogram, percent), exact - margin,
					MIN(exact + margin, histogram.max_ns));
		}
	}
}

TEST(a_count_that_arrives_without_its_time_still_raises_the_maximum)
{
	uint64_t counts[BAND_BUCKETS] = { 1 };
	cleanup(histogram_release) struct histogram histogram = {};

	histogram_add_band(&histogram, bucket_of(1 << 20), counts, 0, 0);
	assert_int_equal(histogram.max_ns, 1 << 20);
}

TEST(a_band_past_the_last_bucket_is_cut)
{
	uint64_t counts[BAND_BUCKETS] = { 1, 2, 4 };
	cleanup(histogram_release) struct histogram histogram = {};

	assert_int_equal(histogram_add_band(&histogram, BUCKET_COUNT - 2, counts, 0, 0), 3);
	assert_int_equal(histogram_add_band(&histogram, UINT16_MAX, counts, 0, 0), 0);
}

RUN_TESTS(cmocka_unit_test(buckets_cover_all_values_with_no_gap),
	  cmocka_unit_test(every_percentile_is_within_7_percent),
	  cmocka_unit_test(a_count_that_arrives_without_its_time_still_raises_the_maximum),
	  cmocka_unit_test(a_band_past_the_last_bucket_is_cut))
