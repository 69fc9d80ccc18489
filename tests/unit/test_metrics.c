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

static void put_exchanges(struct sketch *sketch, bool is_listener, const char *address,
			  enum exchange_kind kind, uint64_t count)
{
	struct exchanges_record body = { .thread.target = 1,
					 .endpoint = { PROTOCOL_TCP, is_listener, 80 },
					 .kind = kind,
					 .first_bucket = bucket_of(NS_PER_SECOND),
					 .total_ns = count * NS_PER_SECOND,
					 .max_ns = NS_PER_SECOND,
					 .counts = { count } };

	stream_put(&sketch->stream, RECORD_EXCHANGES, 0, &body, address, "db.example", "", "",
		   "ECONNREFUSED");
}

#define NET_METRICS(places)                                                                   \
	{                                                                                     \
		.max_endpoints = (places), .max_targets = 1, .linger_ns = 60 * NS_PER_SECOND, \
		.has_net = true                                                               \
	}
#define WEB "{namespace=\"\",pod=\"\",container=\"web\",id=\"0123456789abcdef\","

TEST(a_peer_keeps_its_place_while_it_is_used_and_the_rest_are_summed)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup_metrics struct metrics metrics = NET_METRICS(1);

	put_exchanges(sketch, false, "a", EXCHANGE_ANSWERED, 2);
	put_exchanges(sketch, false, "b", EXCHANGE_ANSWERED, 5);
	put_exchanges(sketch, false, "c", EXCHANGE_ANSWERED, 1);
	assert_contains(scrape(&metrics, sketch, 1),
			"count" WEB "peer=\"b:80\",protocol=\"tcp\"} 5\n");
	assert_contains(sketch->shown, "count" WEB "peer=\"other\",protocol=\"\"} 3\n");
	assert_contains(sketch->shown, "\"b:80\",protocol=\"tcp\",peer_name=\"db.example\"} 1\n");
	assert_lacks(sketch->shown, "protocol=\"\",peer_name");

	put_exchanges(sketch, false, "a", EXCHANGE_ANSWERED, 100);
	put_exchanges(sketch, false, "b", EXCHANGE_ANSWERED, 1);
	assert_contains(scrape(&metrics, sketch, 100),
			"count" WEB "peer=\"b:80\",protocol=\"tcp\"} 6\n");

	put_exchanges(sketch, false, "a", EXCHANGE_ANSWERED, 7);
	assert_contains(scrape(&metrics, sketch, 200),
			"count" WEB "peer=\"a:80\",protocol=\"tcp\"} 7\n");
	assert_contains(sketch->shown, "count" WEB "peer=\"other\",protocol=\"\"} 103\n");
	assert_lacks(sketch->shown, "b:80");
}

TEST(a_listener_that_nobody_comes_to_gives_its_place_up)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup_metrics struct metrics metrics = NET_METRICS(1);
	struct listener_record queue = { .thread.target = 1,
					 .endpoint = { PROTOCOL_TCP, true, 80 },
					 .drops = 3 };

	stream_put(&sketch->stream, RECORD_LISTENER, 0, &queue, "a");
	assert_contains(scrape(&metrics, sketch, 1),
			"drops_total" WEB "listener=\"a:80\",protocol=\"tcp\"} 3\n");
	queue.drops = 0;
	stream_put(&sketch->stream, RECORD_LISTENER, 0, &queue, "a");
	put_exchanges(sketch, true, "b", EXCHANGE_ANSWERED, 1);
	assert_contains(scrape(&metrics, sketch, 100), "listener=\"b:80\"");
	assert_lacks(sketch->shown, "a:80");
}

TEST(open_calls_are_those_of_the_last_interval_and_failures_add_up)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup_metrics struct metrics metrics = NET_METRICS(1);

	for (int second = 1; second <= 2; second++) {
		put_exchanges(sketch, false, "a", EXCHANGE_OPEN, 4);
		put_exchanges(sketch, false, "a", EXCHANGE_FAILED, 3);
		assert_contains(scrape(&metrics, sketch, second),
				"open_calls" WEB "peer=\"a:80\",protocol=\"tcp\"} 4\n");
	}
	assert_contains(sketch->shown,
			"oldest_open_seconds" WEB "peer=\"a:80\",protocol=\"tcp\"} 1.000000000\n");
	assert_contains(scrape(&metrics, sketch, 3),
			"open_calls" WEB "peer=\"a:80\",protocol=\"tcp\"} 0\n");
	assert_contains(sketch->shown, "error=\"ECONNREFUSED\"} 6\n");
}

TEST(dns_names_are_bounded_and_those_that_print_alike_share_a_series)
{
	static const char *const names[] = { "a\n", "a\\x0a", "b", "c" };
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup_metrics struct metrics metrics = NET_METRICS(2);

	for (size_t i = 0; i < COUNT_OF(names); i++)
		stream_put(&sketch->stream, RECORD_DNS, 0,
			   (&(struct dns_record){ .thread.target = 1,
						  .is_answered = i < 3,
						  .duration_ns = 100 - i }),
			   "::1", "", "", "", i == 2 ? "NXDOMAIN" : "", names[i]);
	assert_contains(scrape(&metrics, sketch, 1),
			"count" WEB "query=\"a\\\\x0a\",server=\"::1\"} 2\n");
	assert_contains(sketch->shown, "query=\"b\",server=\"::1\",error=\"NXDOMAIN\"} 1\n");
	assert_contains(sketch->shown, "unanswered_total" WEB "query=\"other\",server=\"\"} 1\n");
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
	cmocka_unit_test(a_peer_keeps_its_place_while_it_is_used_and_the_rest_are_summed),
	cmocka_unit_test(a_listener_that_nobody_comes_to_gives_its_place_up),
	cmocka_unit_test(open_calls_are_those_of_the_last_interval_and_failures_add_up),
	cmocka_unit_test(dns_names_are_bounded_and_those_that_print_alike_share_a_series),
	cmocka_unit_test(an_address_is_taken_as_people_write_it))
