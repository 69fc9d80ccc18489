/* The model and the views of block-latency. */
#include "base/clock.h"
#include "capture/block_devices.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

/* As the probe writes them: the latencies and the totals apart. */
static void sketch_io(struct sketch *sketch, const char *device, enum block_op op, uint64_t count,
		      uint64_t duration_ns)
{
	unsigned int bucket = bucket_of(duration_ns);
	struct block_io_record totals = { .thread.target = 1, .op = op, .bytes = count * 4096 };
	struct block_io_record band = { .thread.target = 1,
					.op = op,
					.first_bucket = bucket - bucket % BAND_BUCKETS,
					.total_ns = count * duration_ns,
					.max_ns = duration_ns };

	band.counts[bucket % BAND_BUCKETS] = count;
	assert_int_equal(sketch_put(sketch, RECORD_BLOCK_IO, &totals, device), TRACE_GOES_ON);
	assert_int_equal(sketch_put(sketch, RECORD_BLOCK_IO, &band, device), TRACE_GOES_ON);
}

static void sketch_open_request(struct sketch *sketch, const char *device, uint64_t age_ns)
{
	struct open_request_record open = { { .target = 1 }, age_ns, 1024, BLOCK_WRITE };

	assert_int_equal(sketch_put(sketch, RECORD_OPEN_REQUEST, &open, device), TRACE_GOES_ON);
}

TEST(the_busiest_is_the_one_with_most_time_not_most_requests)
{
	cleanup_sketch struct sketch *sketch = sketch_new("db");
	const struct block *block = &trace_source(&sketch->trace, 1)->block;

	assert_null(block_busiest(block));
	sketch_io(sketch, "vda", BLOCK_WRITE, 1000, NS_PER_US);
	sketch_io(sketch, "vdb", BLOCK_READ, 1, NS_PER_US);
	sketch_io(sketch, "vdb", BLOCK_WRITE, 2, NS_PER_MS);
	sketch_io(sketch, "vdb", BLOCK_WRITE, 1, 4 * NS_PER_MS);
	assert_string_equal(block_busiest(block)->device, "vdb");
	assert_int_equal(block_busiest(block)->latency.total_ns, 6 * NS_PER_MS);
	assert_contains(sketch_show(sketch, view_block_text),
			"vdb     write           3  12.0 KiB");
}

TEST(a_target_whose_requests_all_hang_is_not_idle)
{
	cleanup_sketch struct sketch *sketch = sketch_new("db");

	sketch_open_request(sketch, "vda", 2 * NS_PER_SECOND);
	sketch_open_request(sketch, "vda", NS_PER_MS);
	assert_contains(sketch_show(sketch, view_block_text),
			"2 write requests on vda, 2.0 KiB, for up to 2.0 s");
	assert_lacks(sketch_show(sketch, view_block_text), "idle");
	assert_lacks(sketch_show(sketch, view_block_json), "idle");
}

TEST(a_device_name_from_a_recording_is_escaped)
{
	cleanup_sketch struct sketch *sketch = sketch_new("db");

	sketch_target(sketch, "other");
	sketch_io(sketch, HOSTILE, BLOCK_READ, 1, 1000);
	sketch_open_request(sketch, HOSTILE, 1000);
	assert_contains(sketch_show(sketch, view_block_text), HOSTILE_ESCAPED);
	assert_null(strpbrk(sketch_show(sketch, view_block_text), "\033\x9b\xff"));
	assert_null(strpbrk(sketch_show(sketch, view_block_json), "\033\x9b\xff"));
}

TEST(an_unknown_operation_is_malformed)
{
	cleanup_sketch struct sketch *sketch = sketch_new("db");
	struct block_io_record io = { .thread.target = 1, .op = BLOCK_OP_COUNT };
	struct open_request_record open = { .thread.target = 1, .op = BLOCK_OP_COUNT };

	assert_int_equal(sketch_put(sketch, RECORD_BLOCK_IO, &io, "vda"), TRACE_BAD_RECORD);
	assert_int_equal(sketch_put(sketch, RECORD_OPEN_REQUEST, &open, "vda"), TRACE_BAD_RECORD);
}

TEST(a_device_number_must_fit_the_kernels)
{
	const char *wrong[] = { "", "8", "8:", ":1", "8:-1", "-8:1", "4096:0", "8:1048576" };
	const char *text = "259:1048575 wbps=1";
	uint32_t device;

	assert_true(block_device_parse(&text, &device));
	assert_int_equal(device, 0x103fffff);
	assert_string_equal(text, " wbps=1");
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(block_device_parse(&wrong[i], &device));
}

RUN_TESTS(cmocka_unit_test(the_busiest_is_the_one_with_most_time_not_most_requests),
	  cmocka_unit_test(a_target_whose_requests_all_hang_is_not_idle),
	  cmocka_unit_test(a_device_name_from_a_recording_is_escaped),
	  cmocka_unit_test(an_unknown_operation_is_malformed),
	  cmocka_unit_test(a_device_number_must_fit_the_kernels))
