#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

#define assert_refused(sketch, type, body) \
	assert_int_equal(sketch_put(sketch, type, &(body)), TRACE_BAD_RECORD)

TEST(numbers_are_defined_in_order_and_once)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	assert_refused(sketch, RECORD_TARGET, (struct target_record){ .target = 0 });
	assert_refused(sketch, RECORD_TARGET, (struct target_record){ .target = 3 });
	assert_refused(sketch, RECORD_FILE, (struct file_record){ .file = 0 });
	assert_refused(sketch, RECORD_FILE, (struct file_record){ .file = 2 });
	assert_refused(sketch, RECORD_FRAME, (struct frame_record){ .frame = 2 });
	assert_int_equal(sketch->trace.last_number, 1);
	assert_int_equal(sketch->trace.code.files.count + sketch->trace.code.frames.count, 0);
}

TEST(a_record_that_refers_to_something_undefined_is_refused)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, "main");

	for (uint32_t undefined = 0; undefined <= 2; undefined += 2) {
		assert_refused(sketch, RECORD_NAME, (struct name_record){ undefined });
		assert_refused(sketch, RECORD_SOURCE, (struct source_record){ .frame = undefined });
		assert_refused(sketch, RECORD_CALLS,
			       (struct calls_record){ .thread.target = undefined });
		assert_refused(sketch, RECORD_ADVICE,
			       (struct advice_record){ .target = undefined });
		sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(frame, undefined) });
		assert_int_equal(sketch->progress, TRACE_BAD_RECORD);
	}
	assert_refused(sketch, RECORD_FRAME, ((struct frame_record){ .frame = 2, .file = 1 }));
	assert_refused(sketch, RECORD_FRAME, ((struct frame_record){ .frame = 2, .kind = 99 }));
	assert_refused(sketch, RECORD_TARGET_STATE, ((struct target_state_record){ 1, 99 }));
	assert_int_equal(trace_source(&sketch->trace, 1)->profile.samples, 0);
}

TEST(an_unknown_type_is_skipped_and_time_cannot_go_back)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	assert_int_equal(sketch_put(sketch, RECORD_TYPE_END, &(uint64_t){ 1 }), TRACE_GOES_ON);
	sketch_end_interval(sketch, 10);
	assert_int_equal(sketch->progress, TRACE_INTERVAL_ENDED);
	trace_next_interval(&sketch->trace);
	sketch_end_interval(sketch, 9);
	assert_int_equal(sketch->progress, TRACE_BAD_RECORD);
}

TEST(only_equal_stacks_of_one_target_add_up)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t a = sketch_frame(sketch, FRAME_USER, 0, 0, "a");
	uint32_t b = sketch_frame(sketch, FRAME_USER, 0, 0, NULL);
	uint32_t db = sketch_target(sketch, "db");

	sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(b, a) });
	sketch_samples(sketch, 2, (struct sketched_stack){ FRAMES(a, b), .is_truncated = true });
	sketch_samples(sketch, 3, (struct sketched_stack){ FRAMES(a, b), .comm = HOSTILE });
	sketch_samples(sketch, 4, (struct sketched_stack){ FRAMES(a, b) });
	sketch_samples(sketch, 9, (struct sketched_stack){ FRAMES(a, b), .target = db });

	const struct profile *profile = &trace_source(&sketch->trace, 1)->profile;
	struct profile_quality quality = profile_quality(profile, &sketch->trace.code);
	stack_list stacks = profile_sorted(profile);

	assert_int_equal(stacks.count, 4);
	for (size_t i = 0; i < stacks.count; i++)
		assert_int_equal(stacks.items[i]->count, 4 - i);
	assert_int_equal(strlen(stacks.items[1]->comm), 15);
	assert_int_equal(quality.whole_samples, 8);
	assert_int_equal(quality.frames, 20);
	assert_int_equal(quality.named_frames, 10);
	array_free(&stacks);
}

TEST(an_interval_forgets_counts_and_keeps_names)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	struct sketched_stack stack = { FRAMES(sketch_frame(sketch, FRAME_USER, 0, 0, "main")) };

	sketch_samples(sketch, 5, stack);
	sketch_calls(sketch, "read", "EAGAIN", 5, 100);
	sketch_loss(sketch, "ring_full", 5);
	sketch_end_interval(sketch, 10);
	trace_next_interval(&sketch->trace);
	sketch_samples(sketch, 1, stack);

	assert_string_equal(sketch_show(sketch, view_profile_folded), "web;app;main 1\n");
	assert_int_equal(sketch->trace.from_ns, 10);
	assert_int_equal(trace_source(&sketch->trace, 1)->syscalls.count, 0);
	assert_int_equal(table_count(&sketch->trace.lost), 0);
}

TEST(an_empty_target_is_not_called_idle_when_something_was_lost)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	const struct traced_target *target = trace_source(&sketch->trace, 1);
	struct target_state_record frozen = { 1, TARGET_FROZEN };

	assert_string_equal(trace_why_empty(&sketch->trace, target), "idle");
	assert_int_equal(sketch_put(sketch, RECORD_TARGET_STATE, &frozen), TRACE_GOES_ON);
	assert_string_equal(trace_why_empty(&sketch->trace, target), "frozen");
	sketch_loss(sketch, "ring_full", 1);
	assert_string_equal(trace_why_empty(&sketch->trace, target), "lost");
}

TEST(a_forgotten_target_is_shown_once_more_and_later_results_count_as_lost)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	struct target_state_record forgotten = { 1, TARGET_FORGOTTEN };

	sketch_calls(sketch, "read", NULL, 7, 1000);
	assert_int_equal(sketch_put(sketch, RECORD_TARGET_STATE, &forgotten), TRACE_GOES_ON);
	sketch_end_interval(sketch, 1);
	assert_int_equal(sketch->trace.targets.items[0]->syscalls.count, 7);
	trace_next_interval(&sketch->trace);
	assert_int_equal(table_count(&sketch->trace.sources), 0);

	sketch_calls(sketch, "read", NULL, 1, 1000);
	assert_int_equal(tally_total(&sketch->trace.lost), 1);
	assert_refused(sketch, RECORD_TARGET, (struct target_record){ .target = 1 });
	assert_int_equal(sketch_target(sketch, "db"), 2);
}

TEST(frames_of_ended_code_are_freed_unless_a_stack_still_has_them)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	const struct code *code = &sketch->trace.code;
	uint32_t frames[5];

	for (size_t i = 0; i < COUNT_OF(frames); i++)
		frames[i] = sketch_frame(sketch, FRAME_USER, 0, i, "work");
	stream_begin(&sketch->stream, RECORD_CODE_ENDED, 0, &(struct code_ended_record){},
		     sizeof(struct code_ended_record));
	stream_add_bytes(&sketch->stream, frames + 1, sizeof(frames) - sizeof(*frames));
	stream_end(&sketch->stream);
	stream_begin(&sketch->stream, RECORD_WAIT, LATE_USE_NS,
		     &(struct wait_record){ .sample.thread.target = 1 },
		     sizeof(struct wait_record));
	stream_add_bytes(&sketch->stream, &frames[1], sizeof(*frames));
	stream_end(&sketch->stream);
	sketch_end_interval(sketch, LATE_USE_NS + 1);
	trace_next_interval(&sketch->trace);
	assert_string_equal(code_frame(code, frames[0])->name, "work");
	assert_string_equal(code_frame(code, frames[1])->name, "work");
	assert_null(code_frame(code, frames[2])->name);
	assert_int_equal(table_count(&code->frames.by_number), 2);
}

RUN_TESTS(cmocka_unit_test(frames_of_ended_code_are_freed_unless_a_stack_still_has_them),
	  cmocka_unit_test(numbers_are_defined_in_order_and_once),
	  cmocka_unit_test(a_record_that_refers_to_something_undefined_is_refused),
	  cmocka_unit_test(an_unknown_type_is_skipped_and_time_cannot_go_back),
	  cmocka_unit_test(only_equal_stacks_of_one_target_add_up),
	  cmocka_unit_test(an_interval_forgets_counts_and_keeps_names),
	  cmocka_unit_test(a_forgotten_target_is_shown_once_more_and_later_results_count_as_lost),
	  cmocka_unit_test(an_empty_target_is_not_called_idle_when_something_was_lost))
