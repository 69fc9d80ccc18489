/* Flame graphs and pprof, with what a real trace does not readily give. */
#include <zlib.h>

#include "base/clock.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"
#include "view/stack_view.h"

static const struct profile *profile_of(const struct traced_target *target)
{
	return &target->profile;
}

static const struct stack_view waiting = { "Waiting",	       "wait", UNIT_NANOSECONDS, profile_of,
					   view_profile_notes, false };

static void view_waiting_svg(const struct trace *trace, const struct output *output)
{
	flame_print(&waiting, trace, output);
}

static void view_waiting_pprof(const struct trace *trace, const struct output *output)
{
	pprof_print(&waiting, trace, output);
}

static void assert_box(const char *svg, const char *class, const char *tooltip)
{
	cleanup_free char *title = must_format("<title>%s", tooltip);
	const char *box = strstr(svg, title);

	assert_non_null(box);
	while (box > svg && box[-1] != '\n')
		box--;
	assert_memory_equal(box + strlen("<svg class='"), class, strlen(class));
}

/* Whether the unzipped message has these bytes. Fails if it is not one whole gzip stream. */
static bool pprof_has(const struct sketch *sketch, const char *bytes, size_t size)
{
	static Bytef message[16 << 20];
	z_stream stream = { .next_in = (Bytef *)sketch->shown,
			    .avail_in = sketch->shown_size,
			    .next_out = message,
			    .avail_out = sizeof(message) };

	assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_int_equal(stream.avail_in, 0);
	inflateEnd(&stream);
	return memmem(message, stream.total_out, bytes, size);
}

#define assert_pprof_has(sketch, literal) \
	assert_true(pprof_has(sketch, literal, sizeof(literal) - 1))

TEST(the_kind_of_a_box_comes_from_its_frame_and_not_its_name)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t forged = sketch_frame(sketch, FRAME_USER, 0, 0, "forged_[k]");
	uint32_t outer = sketch_frame(sketch, FRAME_USER, 0, 0, "outer");
	uint32_t jit = sketch_frame(sketch, FRAME_JIT, 0, 0, "script");
	uint32_t unnamed = sketch_frame(sketch, FRAME_USER, 0, 0, NULL);
	uint32_t kernel = sketch_frame(sketch, FRAME_KERNEL, 0, 0, "schedule");

	sketch_source(sketch, outer, NULL, NULL, 0);
	sketch_source(sketch, outer, "inner", NULL, 0);
	sketch_samples(sketch, 3, (struct sketched_stack){ FRAMES(forged, outer, jit) });
	sketch_samples(sketch, 1,
		       (struct sketched_stack){ FRAMES(unnamed, kernel), .is_truncated = true });

	const char *svg = sketch_show(sketch, view_profile_svg);

	assert_box(svg, "user", "forged_[k]\n3 samples, 75.0%");
	assert_box(svg, "inlined", "inner_[i]\n");
	assert_box(svg, "jit", "script_[j]\n");
	assert_box(svg, "unnamed", "[unknown]\n");
	assert_box(svg, "kernel", "schedule_[k]\n1 sample, 25.0%");
	assert_box(svg, "truncated", "[truncated]\n");
}

TEST(no_name_becomes_markup)
{
	cleanup_sketch struct sketch *sketch = sketch_new(HOSTILE);
	uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, HOSTILE);

	sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(frame), .comm = "<comm>&" });
	sketch_loss(sketch, HOSTILE, 1);

	const char *svg = sketch_show(sketch, view_profile_svg);

	assert_contains(svg, "&#60;/text&#62;&#60;script&#62;&#38;]]&#62;");
	assert_lacks(svg, "</text><script>");
	assert_lacks(svg, "<comm>");
	/* U+FFFF is valid UTF-8, and ends an XML document. */
	assert_lacks(svg, "\xef\xbf\xbf");
}

TEST(an_empty_result_says_why_and_what_was_lost)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");

	assert_contains(sketch_show(sketch, view_profile_svg), "web: No samples: it was idle.");
	sketch_loss(sketch, "ring_full", 1204);
	assert_contains(sketch_show(sketch, view_profile_svg), ">1,204 lost");
	assert_contains(sketch->shown, "raise --ring-size");
	sketch_show(sketch, view_profile_pprof);
	assert_pprof_has(sketch, "Lost: 1,204 events found the ring buffer full");
}

TEST(stacks_may_be_weighed_in_nanoseconds)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, "sleep");

	sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(frame) });
	((struct stack_count *)table_first(&trace_source(&sketch->trace, 1)->profile.stacks))
		->count = 1ULL << 35;
	assert_box(sketch_show(sketch, view_waiting_svg), "user", "sleep\n34.4 s, 100.0%");

	sketch_show(sketch, view_waiting_pprof);
	/* The sample's values are this one number. */
	assert_pprof_has(sketch, "\x12\x06\x80\x80\x80\x80\x80\x01");
	assert_false(pprof_has(sketch, "count", strlen("count")));
}

TEST(pprof_has_the_lines_of_a_location_innermost_first)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, "outer");

	sketch_source(sketch, frame, NULL, "app.c", 10);
	sketch_source(sketch, frame, "inner", "app.h", 20);
	sketch_samples(sketch, 1, (struct sketched_stack){ FRAMES(frame) });
	sketch_show(sketch, view_profile_pprof);
	/* Function 1 at line 20, then function 2 at line 10. */
	assert_pprof_has(sketch, "\x22\x04\x08\x01\x10\x14\x22\x04\x08\x02\x10\x0a");
	assert_pprof_has(sketch, "inner\x32\x05"
				 "app.h");
}

/* Stacks that share `depth` frames, and then end in a function of their own. */
static struct sketch *sketch_fan(size_t depth, size_t stacks)
{
	struct sketch *sketch = sketch_new("web");
	cleanup_free uint32_t *frames = must(calloc(depth + 1, sizeof(*frames)));

	for (size_t i = 0; i < depth; i++)
		frames[i] = sketch_frame(sketch, FRAME_USER, 0, 0, "recurse");
	for (size_t i = 0; i < stacks; i++) {
		cleanup_free char *name = must_format("leaf%zu", i);

		frames[depth] = sketch_frame(sketch, FRAME_USER, 0, 0, name);
		sketch_samples(sketch, 1,
			       (struct sketched_stack){ .frames = frames, .depth = depth + 1 });
	}
	return sketch;
}

TEST(a_flame_graph_grows_with_its_boxes_and_not_with_depth_times_stacks)
{
	cleanup_sketch struct sketch *sketch = sketch_fan(1000, 200);

	assert_box(sketch_show(sketch, view_profile_svg), "user", "leaf199\n");
	assert_in_range(sketch->shown_size, 0, 1200 * 300);
}

TEST(a_hundred_thousand_stacks_are_all_kept_in_a_few_bytes_each)
{
	cleanup_sketch struct sketch *sketch = sketch_fan(1, 100000);
	const char *svg = sketch_show(sketch, view_profile_svg);

	assert_box(svg, "narrow", "too narrow to draw\n100,000 samples");
	assert_contains(svg, "\tleaf99999\n");
	assert_in_range(sketch->shown_size, 0, 100000 * 40);

	sketch_show(sketch, view_profile_pprof);
	assert_pprof_has(sketch, "leaf99999");
}

RUN_TESTS(cmocka_unit_test(the_kind_of_a_box_comes_from_its_frame_and_not_its_name),
	  cmocka_unit_test(no_name_becomes_markup),
	  cmocka_unit_test(an_empty_result_says_why_and_what_was_lost),
	  cmocka_unit_test(stacks_may_be_weighed_in_nanoseconds),
	  cmocka_unit_test(pprof_has_the_lines_of_a_location_innermost_first),
	  cmocka_unit_test(a_flame_graph_grows_with_its_boxes_and_not_with_depth_times_stacks),
	  cmocka_unit_test(a_hundred_thousand_stacks_are_all_kept_in_a_few_bytes_each))
