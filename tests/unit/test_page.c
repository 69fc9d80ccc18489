#include "base/clock.h"
#include "page/page.h"
#include "page/section.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

static uint64_t total_weight(const json_t *flame)
{
	const json_t *weights = json_object_get(flame, "weights");
	uint64_t total = 0;

	for (size_t i = 2; i < json_array_size(weights); i += 3)
		total += json_integer_value(json_array_get(weights, i));
	return total;
}

TEST(a_flame_graph_of_countless_stacks_keeps_to_its_size_and_keeps_every_sample)
{
	cleanup_sketch struct sketch *sketch = sketch_new("web");
	cleanup(labels_release) struct labels labels = { .code = &sketch->trace.code,
							 .reserved = "",
							 .keeps_kinds = true };
	cleanup(stack_trie_release) struct stack_trie trie = {};
	json_t *flames = json_array();

	for (int i = 0; i < 50; i++) {
		cleanup_free char *name = must_format("function_%d", i);

		sketch_frame(sketch, FRAME_USER, 0, i, name);
	}
	for (int i = 0; i < 3000; i++)
		sketch_samples(sketch, 1,
			       (struct sketched_stack){
				       FRAMES(1, random_below(3) + 2, random_below(50) + 1,
					      random_below(50) + 1, random_below(50) + 1) });
	stack_trie_add(&trie, &labels, 0, &trace_source(&sketch->trace, 1)->profile, 0, 1);
	page_add_flame(flames, "CPU time", "samples", &trie, &labels, 1 << 20);
	page_add_flame(flames, "CPU time", "samples", &trie, &labels, 8000);
	assert_true(json_dumpb(json_array_get(flames, 0), NULL, 0, JSON_COMPACT) > 40000);
	assert_in_range(json_dumpb(json_array_get(flames, 1), NULL, 0, JSON_COMPACT), 1000, 8100);
	assert_int_equal(total_weight(json_array_get(flames, 1)), 3000);
	json_decref(flames);
}

TEST(a_target_that_is_in_no_slice_of_the_page_is_shown_empty)
{
	cleanup_sketch struct sketch *sketch = sketch_new("job");
	cleanup(timeline_release) struct timeline fine = {};
	cleanup(page_section_release) struct page_section section = { .output = &(struct output){},
								      .fine = &fine };

	sketch_end_interval(sketch, NS_PER_SECOND);
	timeline_add(&fine, &sketch->trace);
	timeline_finish(&fine);
	trace_source(&sketch->trace, 1)->state = TARGET_ENDED;
	page_section_add(&section, &sketch->trace);

	json_t *shown = page_section_json(&section, &sketch->trace, PAGE_FLAME_BYTES);
	cleanup_free char *text = json_dumps(shown, JSON_COMPACT);

	json_decref(shown);
	assert_contains(text, "\"name\":\"job\"");
	assert_contains(text, "\"points\":[]");
}

RUN_TESTS(cmocka_unit_test(
		  a_flame_graph_of_countless_stacks_keeps_to_its_size_and_keeps_every_sample),
	  cmocka_unit_test(a_target_that_is_in_no_slice_of_the_page_is_shown_empty))
