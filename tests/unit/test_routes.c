/* What is held for a container that has no name yet. */
#include "base/clock.h"
#include "capture/routes.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

#define TAG 7

/* One thread that is alive, blocked in a call, and has a request in flight. */
static void put_interval(struct routes *routes)
{
	struct record_thread thread = { .target = TAG, .pid = 1, .tid = 1 };

	stream_put(&routes->inlet, RECORD_TIME, 0,
		   (&(struct time_record){ thread, TIME_THREAD, .counts = { 1 } }));
	stream_put(&routes->inlet, RECORD_WAIT, 0,
		   (&(struct wait_record){ { .thread = thread }, NS_PER_SECOND, .open = 1 }));
	stream_put(&routes->inlet, RECORD_OPEN_CALL, 0,
		   (&(struct open_call_record){ thread, .age_ns = NS_PER_SECOND }), "read");
	stream_put(&routes->inlet, RECORD_OPEN_REQUEST, 0,
		   (&(struct open_request_record){ thread, .age_ns = NS_PER_SECOND }), "vda");
}

TEST(sums_of_earlier_intervals_count_and_their_snapshots_do_not)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup(routes_release) struct routes routes;

	routes_init(&routes, &sketch->stream);
	for (int i = 0; i < 2; i++) {
		put_interval(&routes);
		routes_end_interval(&routes);
	}
	put_interval(&routes);
	routes_set(&routes, TAG, 1);
	sketch_end_interval(sketch, 3 * NS_PER_SECOND);

	const struct traced_target *target = sketch->trace.targets.items[0];
	const struct stack_count *wait = table_first(&target->waits.stacks);

	assert_int_equal(target->runq.threads, 1);
	assert_int_equal(wait->open, 1);
	assert_int_equal(wait->count, 3 * NS_PER_SECOND);
	assert_int_equal(target->syscalls.in_flight.count, 1);
	assert_int_equal(
		((const struct block_backlog *)table_first(&target->block.backlogs))->count, 1);
}

RUN_TESTS(cmocka_unit_test(sums_of_earlier_intervals_count_and_their_snapshots_do_not))
