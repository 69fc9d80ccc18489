/* The rules of `why`, on hand-written records of a 2 s interval. */
#include "base/clock.h"
#include "diagnosis/diagnosis.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS

static const struct record_thread thread = { .target = 1 };
static const struct record_endpoint listener = { PROTOCOL_TCP, true, 8080 };
static const struct record_endpoint peer = { PROTOCOL_TCP, false, 5432 };

static void put_total(struct sketch *sketch, struct record_endpoint at, enum net_total total,
		      uint64_t amount)
{
	struct net_totals_record record = { thread, at, .late_ns = 0 };

	record.totals[total] = amount;
	stream_put(&sketch->stream, RECORD_NET_TOTALS, 0, &record, "10.0.0.1");
}

static void put_exchanges(struct sketch *sketch, struct record_endpoint at, enum exchange_kind kind,
			  uint64_t count, uint64_t each_ns)
{
	stream_put(&sketch->stream, RECORD_EXCHANGES, 0,
		   (&(struct exchanges_record){ thread, at, kind, bucket_of(each_ns),
						.total_ns = count * each_ns, .max_ns = each_ns,
						.counts = { count } }),
		   "10.0.0.1", "", "", "", "ECONNREFUSED");
	if (kind == EXCHANGE_ANSWERED)
		put_total(sketch, at, NET_TIME_NS, count * each_ns);
}

static void put_time(struct sketch *sketch, enum time_kind kind, uint64_t total_ns)
{
	stream_put(&sketch->stream, RECORD_TIME, 0,
		   (&(struct time_record){ thread, kind, .total_ns = total_ns }), "batch");
}

static void put_wait(struct sketch *sketch, const char *function, uint64_t facts, uint64_t total_ns)
{
	uint32_t file = sketch_file(sketch, "/bin/app", NULL);
	uint32_t frames[] = { sketch_frame(sketch, FRAME_USER, file, 1, function),
			      sketch_frame(sketch, FRAME_USER, file, 2, "epoll_wait"),
			      sketch_frame(sketch, FRAME_KERNEL, 0, 0, "do_epoll_wait") };
	struct wait_record wait = { { .thread = thread }, total_ns, 1, .facts = facts };

	stream_begin(&sketch->stream, RECORD_WAIT, 0, &wait, sizeof(wait));
	stream_add_bytes(&sketch->stream, frames, sizeof(frames));
	stream_end(&sketch->stream);
}

static uint64_t sum_of(const uint64_t *parts_ns)
{
	uint64_t sum_ns = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum_ns += parts_ns[part];
	return sum_ns;
}

/* The names of the findings' rules, in their order. The parts must add up in any case. */
static char *rules_found(struct sketch *sketch)
{
	struct error names = {};

	sketch_end_interval(sketch, 2 * NS_PER_SECOND);

	const struct traced_target *target = trace_source(&sketch->trace, 1);
	struct thread_time before = thread_time_of(&sketch->trace, target);
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(&sketch->trace, target);

	assert_int_equal(sum_of(diagnosis.facts.requests.parts_ns),
			 diagnosis.facts.requests.total_ns);
	assert_int_equal(sum_of(diagnosis.facts.threads.parts_ns), sum_of(before.parts_ns));
	array_for_each(finding, &diagnosis.findings)
		error_append(&names, "%s%s", *names.message ? " " : "", finding->rule->name);
	return must_copy_string(names.message);
}

static struct sketch *with_requests(uint64_t count, uint64_t each_ns)
{
	struct sketch *sketch = sketch_new("web");

	put_exchanges(sketch, listener, EXCHANGE_ANSWERED, count, each_ns);
	return sketch;
}

TEST(findings_rank_by_their_share_of_the_requests_time)
{
	cleanup_sketch struct sketch *sketch = with_requests(20, 300 * MS);

	put_exchanges(sketch, peer, EXCHANGE_ANSWERED, 20, 90 * MS);
	put_total(sketch, peer, NET_FOR_REQUESTS_NS, 1800 * MS);
	put_wait(sketch, "LockRow", WAIT_SERVING, 4000 * MS);
	put_time(sketch, TIME_RUNNING, 100 * MS);
	put_time(sketch, TIME_BEHIND_CONTAINER, 100 * MS);
	put_time(sketch, TIME_WAIT, 100 * MS);
	assert_made(rules_found(sketch), "lock_wait slow_peer");
}

TEST(a_call_that_no_request_waits_for_is_no_cause)
{
	cleanup_sketch struct sketch *slow = with_requests(20, 300 * MS);
	cleanup_sketch struct sketch *quick = with_requests(20, MS);

	put_exchanges(slow, peer, EXCHANGE_ANSWERED, 4, 500 * MS);
	put_exchanges(quick, peer, EXCHANGE_ANSWERED, 4, 500 * MS);
	assert_made(rules_found(slow), "unexplained");
	assert_made(rules_found(quick), "nothing");
}

TEST(a_function_is_a_lock_by_a_whole_word_and_only_while_a_request_waits)
{
	static const struct {
		const char *function;
		uint64_t facts;
		const char *rules;
	} cases[] = { { "LWLockAcquire", WAIT_SERVING, "lock_wait" },
		      { "take_row_lock", WAIT_SERVING, "lock_wait" },
		      { "read_block", WAIT_SERVING, "blocked_handler" },
		      { "WallClock", WAIT_SERVING, "blocked_handler" },
		      { "uv_run", WAIT_SERVING, "unexplained" },
		      { "LWLockAcquire", 0, "unexplained" } };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cleanup_sketch struct sketch *sketch = with_requests(10, 200 * MS);

		put_wait(sketch, cases[i].function, cases[i].facts, 2000 * MS);
		assert_made(rules_found(sketch), cases[i].rules);
	}
}

TEST(requests_that_hang_count_only_with_other_evidence)
{
	cleanup_sketch struct sketch *alone = sketch_new("web"), *with_call = sketch_new("web"),
				     *with_old_call = sketch_new("web"),
				     *unread = sketch_new("web"), *piling_up = sketch_new("web");

	put_exchanges(alone, listener, EXCHANGE_OPEN, 5, 60000 * MS);
	put_exchanges(with_call, listener, EXCHANGE_OPEN, 5, 60000 * MS);
	put_exchanges(with_call, peer, EXCHANGE_OPEN, 5, 59990 * MS);
	put_exchanges(with_old_call, listener, EXCHANGE_OPEN, 5, 60000 * MS);
	put_exchanges(with_old_call, peer, EXCHANGE_OPEN, 1, 900000 * MS);
	put_exchanges(unread, listener, EXCHANGE_UNREAD, 5, 60000 * MS);
	put_exchanges(piling_up, listener, EXCHANGE_OPEN, 5, 1000 * MS);
	assert_made(rules_found(alone), "nothing");
	assert_made(rules_found(with_call), "slow_peer");
	assert_made(rules_found(with_old_call), "nothing");
	assert_made(rules_found(unread), "unexplained");
	assert_made(rules_found(piling_up), "unexplained");
}

TEST(what_lies_unread_is_not_blamed_on_a_little_work)
{
	cleanup_sketch struct sketch *sketch = with_requests(20, 200 * MS);

	put_total(sketch, listener, NET_UNREAD_NS, 3900 * MS);
	put_time(sketch, TIME_RUNNING, 20 * MS);
	assert_made(rules_found(sketch), "unexplained");
}

TEST(one_bad_moment_is_no_alarm_and_a_slow_tail_is)
{
	cleanup_sketch struct sketch *moment = with_requests(500, MS / 5),
				     *tail = with_requests(500, MS / 5);

	put_exchanges(moment, listener, EXCHANGE_ANSWERED, 1, 150 * MS);
	put_exchanges(tail, listener, EXCHANGE_ANSWERED, 4, 400 * MS);
	assert_made(rules_found(moment), "nothing");
	assert_made(rules_found(tail), "unexplained");
}

TEST(a_refusal_comes_before_the_stall_only_if_requests_needed_that_peer)
{
	for (int is_needed = 0; is_needed < 2; is_needed++) {
		cleanup_sketch struct sketch *sketch = with_requests(10, 200 * MS);

		put_exchanges(sketch, peer, EXCHANGE_FAILED, 30, MS / 50);
		put_total(sketch, peer, NET_FOR_REQUESTS_NS, is_needed * MS);
		assert_made(rules_found(sketch), is_needed ? "connect_failures unexplained"
							   : "unexplained connect_failures");
	}
}

TEST(slow_requests_always_get_a_finding)
{
	for (int round = 0; round < 500; round++) {
		uint64_t count = 5 + random_below(100), each_ns = 100 * MS + random_below(500 * MS);
		cleanup_sketch struct sketch *sketch = with_requests(count, each_ns);
		uint64_t most_ns = count * each_ns >> random_below(4);

		for (int i = random_below(12); i > 0; i--)
			put_total(sketch, (struct record_endpoint){ PROTOCOL_TCP, false, i },
				  NET_FOR_REQUESTS_NS, random_below(most_ns / 8));
		put_total(sketch, listener, NET_UNREAD_NS, random_below(most_ns));
		put_wait(sketch, "LockRow", WAIT_SERVING, random_below(most_ns / 4));
		put_wait(sketch, "render", WAIT_SERVING, random_below(most_ns / 4));
		put_wait(sketch, "uv_run", WAIT_SERVING, random_below(2000 * MS));
		put_time(sketch, TIME_RUNNING, random_below(most_ns / 4));
		put_time(sketch, TIME_WAIT, random_below(most_ns));
		put_time(sketch, TIME_THROTTLED, random_below(most_ns / 4));

		cleanup_free char *found = rules_found(sketch);

		assert_lacks(found, "nothing");
	}
}

static void put_owner(struct sketch *sketch, uint32_t waiter, uint32_t owner)
{
	stream_put(&sketch->stream, RECORD_LOCK_OWNER, 0,
		   (&(struct link_record){ .waiter.thread = { .target = 1, .tid = waiter },
					   .party = { .kind = PARTY_OWN, .pid = 1, .tid = owner },
					   .total_ns = 2000 * MS,
					   .count = 1,
					   .held_ns = 2000 * MS }));
}

TEST(a_deadlock_is_found_just_where_the_owners_form_a_cycle)
{
	enum {
		THREADS = 12
	};

	for (int round = 0; round < 300; round++) {
		cleanup_sketch struct sketch *sketch = sketch_new("web");
		uint32_t owners[THREADS + 1] = {};
		bool has_cycle = false;

		for (uint32_t tid = 1; tid <= THREADS; tid++) {
			owners[tid] = random_below(2) ? 1 + random_below(THREADS) : 0;
			if (owners[tid])
				put_owner(sketch, tid, owners[tid]);
		}
		for (uint32_t tid = 1; tid <= THREADS; tid++) {
			uint32_t at = tid;

			for (int step = 0; step < THREADS; step++)
				at = owners[at];
			has_cycle |= at != 0;
		}
		assert_made(rules_found(sketch), has_cycle ? "deadlock" : "nothing");
	}
}

static char *with_short_processes(uint64_t cpu_ns)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	put_time(sketch, TIME_RUNNING, 2000 * MS);
	stream_put(&sketch->stream, RECORD_EXITS, 0,
		   (&(struct exits_record){ thread, EXIT_SHORT_LIVED, 20, cpu_ns, cpu_ns }));
	return rules_found(sketch);
}

TEST(a_special_finding_leads_a_general_one_and_replaces_it_from_half_of_its_time)
{
	assert_made(with_short_processes(200 * MS), "cpu_bound");
	assert_made(with_short_processes(900 * MS), "short_processes cpu_bound");
	assert_made(with_short_processes(1100 * MS), "short_processes");
}

RUN_TESTS(cmocka_unit_test(a_deadlock_is_found_just_where_the_owners_form_a_cycle),
	  cmocka_unit_test(
		  a_special_finding_leads_a_general_one_and_replaces_it_from_half_of_its_time),
	  cmocka_unit_test(findings_rank_by_their_share_of_the_requests_time),
	  cmocka_unit_test(a_call_that_no_request_waits_for_is_no_cause),
	  cmocka_unit_test(a_function_is_a_lock_by_a_whole_word_and_only_while_a_request_waits),
	  cmocka_unit_test(requests_that_hang_count_only_with_other_evidence),
	  cmocka_unit_test(what_lies_unread_is_not_blamed_on_a_little_work),
	  cmocka_unit_test(one_bad_moment_is_no_alarm_and_a_slow_tail_is),
	  cmocka_unit_test(a_refusal_comes_before_the_stall_only_if_requests_needed_that_peer),
	  cmocka_unit_test(slow_requests_always_get_a_finding))
