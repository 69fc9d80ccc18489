/* The text, folded and JSON views. */
#include "base/clock.h"
#include "scope/runtimes/runtimes.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"
#include "view/text.h"

/* Every string that a record can carry is hostile. */
static struct sketch *sketch_hostile(void)
{
	struct sketch *sketch = sketch_new(HOSTILE);
	uint32_t file = sketch_file(sketch, HOSTILE, HOSTILE);
	uint32_t named = sketch_frame(sketch, FRAME_USER, file, 0, HOSTILE);
	uint32_t unnamed = sketch_frame(sketch, FRAME_USER, file, 0, NULL);
	struct open_call_record open = { .thread.target = 1, .age_ns = NS_PER_SECOND };

	memcpy(open.thread.comm, HOSTILE, sizeof(open.thread.comm));
	sketch_source(sketch, named, NULL, HOSTILE, 1);
	sketch_source(sketch, named, HOSTILE, HOSTILE, 2);
	sketch_samples(sketch, 1,
		       (struct sketched_stack){ FRAMES(named, unnamed), .comm = HOSTILE });
	sketch_calls(sketch, HOSTILE, HOSTILE, 1, 1000);
	sketch_slow_call(sketch, HOSTILE, named);
	sketch_loss(sketch, HOSTILE, 1);
	stream_put(&sketch->stream, RECORD_OPEN_CALL, 0, &open, HOSTILE);
	stream_put(&sketch->stream, RECORD_ADVICE, 0, &(struct advice_record){ .target = 1 },
		   HOSTILE);
	return sketch;
}

static size_t occurrences(const char *text, char wanted)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == wanted;
	return count;
}

TEST(no_view_lets_a_hostile_byte_through)
{
	view_function *const views[] = { view_profile_text, view_profile_notes, view_profile_folded,
					 view_profile_json, view_syscalls_text, view_syscalls_json,
					 view_profile_svg };
	cleanup_sketch struct sketch *sketch = sketch_hostile();

	for (size_t i = 0; i < COUNT_OF(views); i++) {
		const char *shown = sketch_show(sketch, views[i]);

		assert_contains(shown, "<script>");
		assert_null(strpbrk(shown, "\033\x9b\xff"));
		assert_lacks(shown, "b 9\n");
	}
}

TEST(a_hostile_name_is_one_field_of_a_folded_line)
{
	cleanup_sketch struct sketch *sketch = sketch_hostile();
	const char *shown = sketch_show(sketch, view_profile_folded);

	assert_int_equal(occurrences(shown, '\n'), 1);
	assert_int_equal(occurrences(shown, ';'), 4);
}

TEST(json_gives_a_hostile_name_back)
{
	cleanup_sketch struct sketch *sketch = sketch_hostile();
	cleanup_json json_t *result = json_loads(sketch_show(sketch, view_profile_json), 0, NULL);
	const char *name, *start;
	int line, is_inlined;

	assert_int_equal(json_unpack(result, "{s:s, s:[{s:[{s:[{}, {s:s, s:i, s:b}, {s:n}!]}]}]}",
				     "start", &start, "targets", "stacks", "frames", "name", &name,
				     "line", &line, "inlined", &is_inlined, "name"),
			 0);
	assert_string_equal(start, "1970-01-02T00:00:00.000000Z");
	assert_memory_equal(name, HOSTILE, strlen(HOSTILE) - 1);
	assert_string_equal(name + strlen(HOSTILE) - 1, "\\xff");
	assert_int_equal(line, 2);
	assert_true(is_inlined);
}

TEST(folded_stacks_mark_each_kind_of_frame)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t app = sketch_file(sketch, "/bin/app", NULL);
	uint32_t outer = sketch_frame(sketch, FRAME_USER, app, 1, "outer");
	uint32_t unnamed = sketch_frame(sketch, FRAME_USER, app, 0x2a, NULL);
	uint32_t vdso =
		sketch_frame(sketch, FRAME_USER, sketch_file(sketch, "[vdso]", ""), 3, NULL);
	uint32_t jit = sketch_frame(sketch, FRAME_JIT, 0, 0, "script");
	uint32_t unknown = sketch_frame(sketch, FRAME_USER, 0, 0, NULL);
	uint32_t kernel = sketch_frame(sketch, FRAME_KERNEL, 0, 0, "schedule");

	sketch_source(sketch, outer, NULL, "/src/app.c", 10);
	sketch_source(sketch, outer, "inner", "/src/app.h", 20);
	sketch_samples(sketch, 3, (struct sketched_stack){ FRAMES(outer, unnamed, vdso) });
	sketch_samples(
		sketch, 2,
		(struct sketched_stack){ FRAMES(jit, unknown, kernel), .is_truncated = true });
	assert_string_equal(
		sketch_show(sketch, view_profile_folded),
		"web;app;outer (app.c:10);inner (app.h:20)_[i];[app+0x2a];[vdso+0x3] 3\n"
		"web;app;[truncated];script_[j];[unknown];schedule_[k] 2\n");
}

TEST(a_path_that_only_looks_like_the_vdso_is_shown_whole)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t file = sketch_file(sketch, "[a/", NULL);

	sketch_samples(sketch, 1,
		       (struct sketched_stack){ FRAMES(sketch_frame(sketch, 0, file, 1, NULL)) });
	assert_string_equal(sketch_show(sketch, view_profile_folded), "web;app;[a/+0x1] 1\n");
}

TEST(the_deepest_stack_that_a_record_can_hold_is_shown)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	struct sketched_stack stack = { .depth = RECORD_MAX_SIZE / sizeof(uint32_t) - 32 };
	cleanup_free uint32_t *frames = must(calloc(stack.depth, sizeof(*frames)));
	uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, "f");

	for (size_t i = 0; i < stack.depth; i++)
		frames[i] = frame;
	stack.frames = frames;
	sketch_samples(sketch, 1, stack);
	assert_int_equal(occurrences(sketch_show(sketch, view_profile_folded), 'f'), stack.depth);
}

TEST(a_recursive_function_counts_once_in_its_total)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t walk = sketch_frame(sketch, FRAME_USER, 0, 1, "walk");
	uint32_t walk_again = sketch_frame(sketch, FRAME_USER, 0, 2, "walk");
	uint32_t leaf = sketch_frame(sketch, FRAME_USER, 0, 3, "leaf");

	sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(walk, walk_again) });
	sketch_samples(sketch, 2, (struct sketched_stack){ FRAMES(walk, walk, leaf) });
	sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(leaf), .is_truncated = true });

	const char *shown = sketch_show(sketch, view_profile_text);

	assert_contains(shown, "web (0123456789ab, runc)   2.0 s   4 samples\n");
	assert_contains(shown, " 75.0%   75.0%  leaf\n 25.0%   75.0%  walk\n");
	assert_contains(shown, "75.0% of stacks whole, 100.0% of frames named, nothing lost.");
}

TEST(calls_are_listed_by_total_time_with_their_errors)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	sketch_calls(sketch, "read", NULL, 2000, 1024);
	sketch_calls(sketch, "read", "EAGAIN", 1204, 1024);
	sketch_calls(sketch, "fsync", NULL, 1, 20 * NS_PER_MS);
	assert_contains(sketch_show(sketch, view_syscalls_text),
			"fsync        1  20.0 ms  20.0 ms  20.0 ms  20.0 ms\n"
			"read     3,204   3.3 ms   1.0 µs   1.0 µs   1.0 µs   1,204 EAGAIN\n");
}

TEST(counts_that_wrap_around_stay_inside_the_histogram)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	sketch_calls(sketch, "read", NULL, 1, 10);
	sketch_calls(sketch, "read", NULL, 1ULL << 63, 1024);
	sketch_calls(sketch, "read", NULL, 1ULL << 63, 2000);
	assert_contains(sketch_show(sketch, view_syscalls_text), "8 ns ..   16 ns");
}

TEST(rounding_never_hides_a_part_or_overflows_a_unit)
{
	assert_string_equal(format_percent(1, 1000000).text, "0.1%");
	assert_string_equal(format_percent(999999, 1000000).text, "99.9%");
	assert_string_equal(format_percent(0, 0).text, "0.0%");
	assert_string_equal(format_duration(999, false).text, "999 ns");
	assert_string_equal(format_duration(99960, false).text, "100 us");
	assert_string_equal(format_duration(999600, false).text, "1.0 ms");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

RUN_TESTS(cmocka_unit_test(no_view_lets_a_hostile_byte_through),
	  cmocka_unit_test(a_hostile_name_is_one_field_of_a_folded_line),
	  cmocka_unit_test(json_gives_a_hostile_name_back),
	  cmocka_unit_test(folded_stacks_mark_each_kind_of_frame),
	  cmocka_unit_test(a_path_that_only_looks_like_the_vdso_is_shown_whole),
	  cmocka_unit_test(the_deepest_stack_that_a_record_can_hold_is_shown),
	  cmocka_unit_test(a_recursive_function_counts_once_in_its_total),
	  cmocka_unit_test(calls_are_listed_by_total_time_with_their_errors),
	  cmocka_unit_test(counts_that_wrap_around_stay_inside_the_histogram),
	  cmocka_unit_test(rounding_never_hides_a_part_or_overflows_a_unit))
