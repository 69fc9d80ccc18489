#include <linux/perf_event.h>

#include "capture/counter_names.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

static void define(struct sketch *sketch, const char *name, bool is_supported)
{
	struct counter_record counter = { sketch->trace.counters.count + 1, is_supported, false };

	assert_int_equal(sketch_put(sketch, RECORD_COUNTER, &counter, name), TRACE_GOES_ON);
}

static enum trace_progress add(struct sketch *sketch, uint64_t counter, struct count count)
{
	struct count_record record = {
		{ .target = 1 }, counter, count.value, count.enabled_ns, count.running_ns
	};

	return sketch_put(sketch, RECORD_COUNT, &record);
}

TEST(a_multiplexed_counter_is_scaled_and_says_so)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	define(sketch, "cycles", true);
	define(sketch, "instructions", true);
	add(sketch, 1, (struct count){ 1000, 100, 100 });
	add(sketch, 1, (struct count){ 0, 300, 0 });
	add(sketch, 2, (struct count){ 6000, 400, 400 });

	const char *json = sketch_show(sketch, view_stat_json);

	assert_contains(json, "\"counters\":{\"cycles\":4000,\"instructions\":6000}");
	assert_contains(json,
			"{\"cycles\":{\"counted\":1000,\"enabled_ns\":400,\"running_ns\":100}}");
	assert_contains(json, "\"ipc\":1.5");

	const char *text = sketch_show(sketch, view_stat_text);

	assert_contains(text,
			"4,000  cycles         2,000 a second   (scaled from 25.0% of the time)\n");
	assert_contains(text, "6,000  instructions   1.50 instructions per cycle\n");
}

TEST(a_counter_that_is_missing_or_never_ran_is_not_zero)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	define(sketch, "cycles", false);
	define(sketch, "instructions", true);
	add(sketch, 2, (struct count){ 0, 400, 0 });
	assert_contains(sketch_show(sketch, view_stat_json),
			"{\"cycles\":null,\"instructions\":null}");
	assert_contains(sketch_show(sketch, view_stat_json), "\"ipc\":null");
	assert_contains(sketch_show(sketch, view_stat_text), "unsupported  cycles");
	assert_contains(sketch_show(sketch, view_stat_text), "not counted  instructions");
}

TEST(a_count_of_no_possible_counter_is_refused)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	assert_int_equal(add(sketch, 0, (struct count){}), TRACE_BAD_RECORD);
	assert_int_equal(add(sketch, 1ULL << 40, (struct count){}), TRACE_BAD_RECORD);
}

TEST(names_become_the_events_that_the_kernel_documents)
{
	static const struct {
		const char *typed, *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "cpu-cycles", "cycles", PERF_TYPE_HARDWARE, 0 },
		{ "branch-misses:U", "branch-misses:u", PERF_TYPE_HARDWARE, 5 },
		{ "llc-load-misses", "LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002 },
		{ "dTLB-stores", "dTLB-stores", PERF_TYPE_HW_CACHE, 0x103 },
		{ "r01c2", "r01c2", PERF_TYPE_RAW, 0x1c2 },
		{ "migrations", "cpu-migrations", PERF_TYPE_SOFTWARE, 4 },
	};
	struct counter_choices choices = {};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(counters_choose(&choices, cases[i].typed, &err), 0);
		assert_int_equal(counters_choose(&choices, cases[i].name, &err), 0);
		assert_int_equal(choices.count, i + 1);
		assert_string_equal(choices.items[i].name, cases[i].name);
		assert_int_equal(choices.items[i].type, cases[i].type);
		assert_int_equal(choices.items[i].config, cases[i].config);
	}
}

TEST(a_bad_event_is_refused_with_the_next_step)
{
	static const char *const cases[][2] = {
		{ "LLC-load-miss", "did you mean LLC-load-misses?" },
		{ "r", "the events are: task-clock," },
		{ "r11111111111111111", "unknown event" },
		{ ":u", "unknown event" },
		{ "cycles:pp", "expected :u or :k" },
		{ "cs:u", "leave out :u" },
		{ "cycles", "at most 16" },
	};
	struct counter_choices full = { .count = MAX_COUNTERS };
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(counters_choose(&full, cases[i][0], &err) < 0);
		assert_contains(err.message, cases[i][1]);
	}
}

RUN_TESTS(cmocka_unit_test(a_multiplexed_counter_is_scaled_and_says_so),
	  cmocka_unit_test(a_counter_that_is_missing_or_never_ran_is_not_zero),
	  cmocka_unit_test(a_count_of_no_possible_counter_is_refused),
	  cmocka_unit_test(names_become_the_events_that_the_kernel_documents),
	  cmocka_unit_test(a_bad_event_is_refused_with_the_next_step))
