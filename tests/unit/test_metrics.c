#include "base/clock.h"
#include "export/listener.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"
#include "view/prometheus.h"

#define cleanup_metrics cleanup(metrics_release)

/* Ends the interval at that second, and returns the page. It lasts until the next call. */
static const char *scrape(struct metrics *metrics, struct sketch *sketch, uint64_t second)
{
	free(sketch->shown);

	FILE *file = must(open_memstream(&sketch->shown, &sketch->shown_size));

	sketch_end_interval(sketch, second * NS_PER_SECOND);
	metrics_add_interval(metrics, &sketch->trace);
	trace_next_interval(&sketch->trace);

	cleanup(metrics_release) struct metrics copy = metrics_copy(metrics);

	for (struct prometheus_cursor cursor = {}; view_prometheus_next(&copy, &cursor, file);)
		;
	fclose(file);
	return sketch->shown;
}

TEST(each_bucket_has_exactly_the_values_below_its_limit)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup_metrics struct metrics metrics = { .max_calls = 1,
						   .max_targets = 1,
						   .admits_every_call = true };
	uint64_t below[METRIC_BUCKETS] = {};

	for (int second = 1; second <= 200; second++) {
		uint64_t duration_ns = second % 2 ? random_bits() >> (28 + random_below(30))
						  : metric_limit_ns(random_below(METRIC_BUCKETS)) -
							    random_below(2);

		sketch_calls(sketch, "read", NULL, 1, duration_ns);
		for (int i = 0; i < METRIC_BUCKETS; i++)
			below[i] += duration_ns < metric_limit_ns(i);
		scrape(&metrics, sketch, second);
	}

	const struct call_metric *call =
		table_first(&((struct target_metrics *)table_first(&metrics.targets))->calls);

	assert_memory_equal(call->latency.below, below, sizeof(below));
	assert_contains(sketch->shown, "syscall=\"read\",le=\"+Inf\"} 200\n");
	assert_contains(sketch->shown, "le=\"17.179869184\"");
}

TEST(a_call_of_the_start_takes_no_place_and_an_idle_one_gives_its_place_up)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup_metrics struct metrics metrics = { .max_calls = 1,
						   .max_targets = 1,
						   .linger_ns = 60 * NS_PER_SECOND };

	sketch_calls(sketch, "execve", NULL, 1, 1000);
	assert_lacks(scrape(&metrics, sketch, 1), "execve");
	sketch_calls(sketch, "read", "EAGAIN", 100, 1000);
	assert_contains(
		scrape(&metrics, sketch, 2),
		"errors_total{namespace=\"\",pod=\"\",container=\"web\",id=\"0123456789abcdef\",syscall=\"read\"} 100\n");
	sketch_calls(sketch, "write", NULL, 500, 1000);
	assert_contains(scrape(&metrics, sketch, 3), "syscall=\"other\",le=\"+Inf\"} 501\n");
	sketch_calls(sketch, "write", NULL, 7, 1000);
	assert_contains(scrape(&metrics, sketch, 400), "syscall=\"write\",le=\"+Inf\"} 7\n");
	assert_lacks(sketch->shown, "\"read\"");
}

TEST(an_ended_container_stays_for_a_last_scrape_and_a_hostile_name_stays_text)
{
	cleanup_sketch struct sketch *sketch = sketch_new(HOSTILE);
	cleanup_metrics struct metrics metrics = { .max_calls = 1,
						   .max_targets = 9,
						   .linger_ns = 5 * NS_PER_SECOND };

	assert_contains(scrape(&metrics, sketch, 1),
			"container=\"a;b 9\\\\x0a\\\\x1b[2J\\\"\\\\</text>");
	stream_put(&sketch->stream, RECORD_TARGET_STATE, 0,
		   (&(struct target_state_record){ 1, TARGET_ENDED }));
	assert_contains(scrape(&metrics, sketch, 2), "a;b");
	assert_contains(scrape(&metrics, sketch, 7), "a;b");
	assert_lacks(scrape(&metrics, sketch, 8), "a;b");
	assert_lacks(scrape(&metrics, sketch, 9), "a;b");
}

TEST(an_address_is_taken_as_people_write_it)
{
	static const char *const loopback[] = { "80", "127.0.0.1:80", "Localhost:80",
						"http://localhost:80/" };
	static const char *const wrong[] = { "",       ":",	"web:80",
					     "::1:80", "[::1]", "1.2.3.4:65536",
					     "1.2.3.4" };
	struct listener listener;

	for (size_t i = 0; i < COUNT_OF(loopback); i++)
		assert_true(listener_parse(&listener, loopback[i]) &&
			    listener.address.v4.sin_addr.s_addr == htonl(INADDR_LOOPBACK) &&
			    listener.address.v4.sin_port == htons(80));
	assert_true(listener_parse(&listener, ":80") &&
		    listener.address.v4.sin_addr.s_addr == INADDR_ANY);
	assert_true(listener_parse(&listener, "[::1]:80") &&
		    IN6_IS_ADDR_LOOPBACK(&listener.address.v6.sin6_addr));
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(listener_parse(&listener, wrong[i]));
}

RUN_TESTS(
	cmocka_unit_test(each_bucket_has_exactly_the_values_below_its_limit),
	cmocka_unit_test(a_call_of_the_start_takes_no_place_and_an_idle_one_gives_its_place_up),
	cmocka_unit_test(an_ended_container_stays_for_a_last_scrape_and_a_hostile_name_stays_text),
	cmocka_unit_test(an_address_is_taken_as_people_write_it))
