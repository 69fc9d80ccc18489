#include "base/clock.h"
#include "diff/diff.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"
#include "view/diff_stacks.h"

#define SECONDS 20
#define FUNCTIONS 4

static const char *const names[FUNCTIONS] = { "parse", "render", "store", "tidy" };

/* Samples and requests a second. */
struct workload {
	int samples[FUNCTIONS];
	uint64_t requests, request_ns;
};

static void put_exchanges(struct sketch *sketch, const struct workload *workload, bool is_listener)
{
	unsigned int bucket = bucket_of(workload->request_ns);
	struct exchanges_record record = { .thread.target = 1,
					   .endpoint = { PROTOCOL_TCP, is_listener, 80 },
					   .kind = EXCHANGE_ANSWERED,
					   .first_bucket = bucket - bucket % BAND_BUCKETS,
					   .total_ns = workload->requests * workload->request_ns,
					   .max_ns = workload->request_ns };

	record.counts[bucket % BAND_BUCKETS] = workload->requests;
	if (workload->requests)
		(void)sketch_put(sketch, RECORD_EXCHANGES, &record, "0.0.0.0");
}

/* Each of 1,000 ticks a second hits a function by chance. */
static void run(struct side *side, const struct workload *workload)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t frames[FUNCTIONS];

	side->kinds = 1U << MEASURE_FUNCTION | 1U << MEASURE_LISTENER;
	for (int function = 0; function < FUNCTIONS; function++)
		frames[function] =
			sketch_frame(sketch, FRAME_USER, 0, random_below(9999), names[function]);
	for (uint64_t second = 1; second <= SECONDS; second++) {
		for (int function = 0; function < FUNCTIONS; function++) {
			int hits = 0;

			for (int tick = 0; tick < 1000; tick++)
				hits += (int)random_below(1000) < workload->samples[function];
			sketch_samples(sketch, hits,
				       (struct sketched_stack){ FRAMES(frames[function]) });
		}
		put_exchanges(sketch, workload, true);
		sketch_end_interval(sketch, second * NS_PER_SECOND);
		side_add(side, &sketch->trace);
		trace_next_interval(&sketch->trace);
	}
}

/* The name of the first change if that is clear, or "". */
static const char *first_change(struct workload before, struct workload after)
{
	static struct error name;
	cleanup(diff_release) struct diff diff = {};

	run(&diff.sides[BEFORE], &before);
	run(&diff.sides[AFTER], &after);
	diff_compare(&diff);
	assert_int_equal(diff.pairs.count, 1);

	const struct pair *pair = *diff.pairs.items;

	error_format(&name, "%s", pair_has_changed(pair) ? pair->changes.items->measure->name : "");
	return name.message;
}

#define WORK(...) ((struct workload){ __VA_ARGS__ })

TEST(chance_alone_is_no_change)
{
	for (int round = 0; round < 20; round++)
		assert_string_equal(first_change(WORK({ 40, 30, 20, 10 }, 0, 0),
						 WORK({ 40, 30, 20, 10 }, 0, 0)),
				    "");
}

TEST(a_tenth_more_comes_first_though_a_full_cpu_takes_it_from_another)
{
	assert_string_equal(
		first_change(WORK({ 40, 30, 20, 10 }, 0, 0), WORK({ 40, 30, 30, 10 }, 0, 0)),
		"store");
	assert_string_equal(first_change(WORK({ 500, 500 }, 0, 0), WORK({ 400, 600 }, 0, 0)),
			    "render");
	assert_string_equal(first_change(WORK({ 600, 200 }, 0, 0), WORK({ 660, 200 }, 0, 0)),
			    "parse");
}

TEST(a_machine_that_is_a_little_slower_is_no_change_but_one_that_is_half_as_fast_is)
{
	assert_string_equal(first_change(WORK({ 400, 300 }, 0, 0), WORK({ 448, 336 }, 0, 0)), "");
	assert_string_equal(first_change(WORK({ 200, 100 }, 0, 0), WORK({ 400, 200 }, 0, 0)),
			    "parse");
}

TEST(other_traffic_is_no_change_for_requests_nor_for_work_in_the_background)
{
	assert_string_equal(first_change(WORK({ 200, 100, 0, 100 }, 400, NS_PER_MS),
					 WORK({ 100, 50, 0, 100 }, 200, NS_PER_MS)),
			    "");
}

TEST(a_function_that_one_side_had_no_chance_to_sample_is_no_change)
{
	for (int round = 0; round < 5; round++)
		assert_string_equal(first_change(WORK({ 0, 5 }, 1, NS_PER_MS),
						 WORK({ 10, 500 }, 100, NS_PER_MS)),
				    "");
}

TEST(a_full_cpu_that_answers_fewer_requests_has_become_slower)
{
	assert_string_equal(
		first_change(WORK({ 990 }, 1000, NS_PER_MS), WORK({ 990 }, 900, 1111 * NS_PER_US)),
		"parse");
}

static void add_target(struct side *side, const char *name, const char *pod, const char *image)
{
	cleanup_sketch struct sketch *sketch = sketch_blank();

	(void)sketch_put(sketch, RECORD_TARGET, &(struct target_record){ .target = 1 }, "id", name,
			 "containerd", pod, image);
	sketch_end_interval(sketch, NS_PER_SECOND);
	side_add(side, &sketch->trace);
}

TEST(containers_match_by_name_or_image_whatever_their_pods_and_tags)
{
	cleanup(diff_release) struct diff diff = {};
	struct error pairs = {};

	add_target(&diff.sides[BEFORE], "app", "shop/web-1", "registry.test:5000/web:1");
	add_target(&diff.sides[BEFORE], "app", "shop/web-2", "registry.test:5000/web:1");
	add_target(&diff.sides[BEFORE], "app", "shop/cart-1", "cart:1");
	add_target(&diff.sides[BEFORE], "brave_otter", "", "db@sha256:aa");
	add_target(&diff.sides[BEFORE], "gone", "", "old");
	add_target(&diff.sides[AFTER], "app", "shop/cart-7", "cart:2");
	add_target(&diff.sides[AFTER], "app", "shop/web-8", "registry.test:5000/web:2");
	add_target(&diff.sides[AFTER], "calm_heron", "", "db:16");
	add_target(&diff.sides[AFTER], "new", "", "other");
	diff_compare(&diff);
	array_for_each(pair, &diff.pairs)
		error_append(&pairs, "%zu %s>%s;", (*pair)->counts[BEFORE],
			     (*pair)->sides[BEFORE].identity.strings[TARGET_IMAGE],
			     (*pair)->sides[AFTER].identity.strings[TARGET_IMAGE]);
	assert_int_equal(diff.pairs.count, 3);
	assert_contains(pairs.message, "2 registry.test:5000/web:1>registry.test:5000/web:2;");
	assert_contains(pairs.message, "1 cart:1>cart:2;");
	assert_contains(pairs.message, "1 db@sha256:aa>db:16;");
}

TEST(a_container_counts_only_for_as_long_as_it_was_there)
{
	cleanup(side_release) struct side side = { .kinds = 1U << MEASURE_FUNCTION };
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	stream_put(&sketch->stream, RECORD_TARGET, 10 * NS_PER_SECOND,
		   &(struct target_record){ .target = 2 }, "id", "job");
	sketch_samples(
		sketch, 1,
		(struct sketched_stack){ .target = 2,
					 FRAMES(sketch_frame(sketch, FRAME_USER, 0, 0, "main")) });
	stream_put(&sketch->stream, RECORD_TARGET_STATE, 13 * NS_PER_SECOND,
		   (&(struct target_state_record){ 2, TARGET_ENDED }));
	sketch_end_interval(sketch, 100 * NS_PER_SECOND);
	side_add(&side, &sketch->trace);

	const struct measured *web = table_first(&side.targets), *job = table_next(web);

	assert_int_equal(series_total(&web->seconds), 100);
	assert_int_equal(series_total(&job->seconds), 3);
}

TEST(a_slower_peer_is_clear_though_a_slice_ends_between_calls_and_their_requests)
{
	cleanup(diff_release) struct diff diff = {};

	for (enum when when = 0; when < WHEN_COUNT; when++) {
		cleanup_sketch struct sketch *sketch = sketch_new("web");
		uint64_t call_ns = (when == BEFORE ? 40 : 44) * NS_PER_MS;

		diff.sides[when].kinds = 1U << MEASURE_PEER | 1U << MEASURE_LISTENER;
		for (uint64_t second = 1; second <= 12; second++) {
			uint64_t calls = second == 5 ? 16 : second == 6 ? 8 : 12;

			put_exchanges(sketch, &WORK({}, calls, call_ns), false);
			put_exchanges(sketch, &WORK({}, 12, call_ns), true);
			sketch_end_interval(sketch, second * NS_PER_SECOND);
			side_add(&diff.sides[when], &sketch->trace);
			trace_next_interval(&sketch->trace);
		}
	}
	diff_compare(&diff);

	const struct change *first = (*diff.pairs.items)->changes.items;

	assert_true(first->is_clear);
	assert_int_equal(first->measure->kind, MEASURE_PEER);
}

static void put_waits(struct sketch *sketch, uint32_t frame, uint64_t facts, uint64_t total_ns)
{
	struct wait_record wait = { { .thread.target = 1 }, total_ns, 12, .facts = facts };

	stream_begin(&sketch->stream, RECORD_WAIT, 0, &wait, sizeof(wait));
	stream_add_bytes(&sketch->stream, &frame, sizeof(frame));
	stream_end(&sketch->stream);
}

/* A peer takes 4 ms more. The function that calls it waits a little longer, and for a disk too. */
static enum measure_kind first_beside_slower_peer(uint64_t disk_before_ns, uint64_t disk_after_ns)
{
	cleanup(diff_release) struct diff diff = {};

	for (enum when when = 0; when < WHEN_COUNT; when++) {
		cleanup_sketch struct sketch *sketch = sketch_new("web");
		uint32_t frame = sketch_frame(sketch, FRAME_USER,
					      sketch_file(sketch, "/bin/app", NULL), 1, "fetch");
		uint64_t call_ns = (when == BEFORE ? 40 : 44) * NS_PER_MS;

		diff.sides[when].has_why = true;
		diff.sides[when].kinds =
			1U << MEASURE_PEER | 1U << MEASURE_LISTENER | 1U << MEASURE_WAIT;
		for (uint64_t second = 1; second <= 12; second++) {
			put_exchanges(sketch, &WORK({}, 12, call_ns), false);
			put_exchanges(sketch, &WORK({}, 12, call_ns), true);
			put_waits(sketch, frame, WAIT_ON_CLIENT_SOCKET, 12 * call_ns * 1001 / 1000);
			put_waits(sketch, frame, WAIT_FOR_IO,
				  12 * (when == BEFORE ? disk_before_ns : disk_after_ns));
			sketch_end_interval(sketch, second * NS_PER_SECOND);
			side_add(&diff.sides[when], &sketch->trace);
			trace_next_interval(&sketch->trace);
		}
	}
	diff_compare(&diff);
	assert_true(pair_has_changed(*diff.pairs.items));
	return (*diff.pairs.items)->changes.items->measure->kind;
}

TEST(a_wait_comes_after_its_peer_unless_something_else_in_it_has_changed_more)
{
	assert_int_equal(first_beside_slower_peer(5 * NS_PER_US, 5 * NS_PER_US), MEASURE_PEER);
	assert_int_equal(first_beside_slower_peer(90 * NS_PER_MS, 91 * NS_PER_MS), MEASURE_PEER);
	assert_int_equal(first_beside_slower_peer(NS_PER_MS, 9 * NS_PER_MS), MEASURE_WAIT);
}

TEST(a_graph_names_each_side_by_its_own_frames)
{
	cleanup(diff_release) struct diff diff = {};
	cleanup(diff_stacks_release) struct diff_stacks stacks = {};
	struct sketch *sketches[WHEN_COUNT];

	for (enum when when = 0; when < WHEN_COUNT; when++) {
		struct sketch *sketch = sketches[when] = sketch_new("web");
		uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, names[when]);

		sketch_samples(sketch, 5, (struct sketched_stack){ FRAMES(frame) });
		sketch_end_interval(sketch, NS_PER_SECOND);
		side_add(&diff.sides[when], &sketch->trace);
	}
	diff_compare(&diff);
	for (enum when when = 0; when < WHEN_COUNT; when++) {
		/* Both are at one address, and both frames have one number. */
		struct trace trace = sketches[when]->trace;

		diff_stacks_add(&stacks, &diff, when, &trace);
		sketch_free(sketches[when]);
	}
	assert_int_equal(table_count(&stacks.trie.weights), WHEN_COUNT);
	table_for_each(struct trie_weight, weight, &stacks.trie.weights)
		assert_string_equal(stacks.trie.nodes.items[weight->node].label,
				    names[weight->column]);
}

RUN_TESTS(
	cmocka_unit_test(
		a_slower_peer_is_clear_though_a_slice_ends_between_calls_and_their_requests),
	cmocka_unit_test(a_wait_comes_after_its_peer_unless_something_else_in_it_has_changed_more),
	cmocka_unit_test(a_graph_names_each_side_by_its_own_frames),
	cmocka_unit_test(a_function_that_one_side_had_no_chance_to_sample_is_no_change),
	cmocka_unit_test(a_container_counts_only_for_as_long_as_it_was_there),
	cmocka_unit_test(chance_alone_is_no_change),
	cmocka_unit_test(a_tenth_more_comes_first_though_a_full_cpu_takes_it_from_another),
	cmocka_unit_test(
		a_machine_that_is_a_little_slower_is_no_change_but_one_that_is_half_as_fast_is),
	cmocka_unit_test(other_traffic_is_no_change_for_requests_nor_for_work_in_the_background),
	cmocka_unit_test(a_full_cpu_that_answers_fewer_requests_has_become_slower),
	cmocka_unit_test(containers_match_by_name_or_image_whatever_their_pods_and_tags))
