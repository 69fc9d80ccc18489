#include <ctype.h>

#include "stacks/interpreters.h"
#include "stacks/script_merge.h"
#include "tests/unit/unit.h"

#define ENTRY_ADDRESS 100
#define OTHER_ADDRESS 200

/*
 * Both stacks are outermost first. Native frames: E is the entry function, i is other code of the
 * interpreter, g is greenlet's, and x is a library's. A script's frame is a digit, after a space if
 * native code has called it. In the result, the interpreter's frames that only dispatch are dots.
 */
static char *merge(const char *native, bool is_whole, const char *frames)
{
	struct interpreter interpreter = { .runtime = &python_runtime,
					   .entry = { { ENTRY_ADDRESS, ENTRY_ADDRESS + 1 } } };
	struct code_file own = { .path = "python3",
				 .interpreter =
					 &(struct interpreter_file){ .runtime = &python_runtime } };
	struct code_file library = { .path = "libx.so" }, greenlet = { .path = "/a/_greenlet.so" };
	struct script_calls script = {};
	struct script_look looks[64];
	place_list places = {};
	merged_list merged = {};
	char result[64] = "", *end = result;

	for (const char *letter = native; *letter; letter++)
		*array_add(&places) = (struct place){
			.file = *letter == 'x'	 ? &library
				: *letter == 'g' ? &greenlet
						 : &own,
			.address = *letter == 'E' ? ENTRY_ADDRESS : OTHER_ADDRESS,
		};
	for (size_t i = strlen(frames); i-- > 0;)
		if (isdigit(frames[i])) {
			looks[i].frame = (uint8_t)frames[i];
			*array_add(&script.calls) = (struct script_call){
				&looks[i], .flags = i && frames[i - 1] == ' ' ? SCRIPT_ENTRY : 0
			};
		}
	script_merge(&interpreter, &places, is_whole, &script, &merged);
	array_for_each(frame, &merged)
		*end++ = !frame->place ? (char)frame->script_frame
			 : frame->place->role == FRAME_IS_DISPATCH
				 ? '.'
				 : native[frame->place - places.items];
	array_free(&script.calls);
	array_free(&places);
	array_free(&merged);
	return must_copy_string(result);
}

TEST(each_group_follows_the_entry_that_runs_it)
{
	assert_made(merge("xiEixiEix", true, " 12 34"), "x..12.x..34ix");
}

TEST(an_innermost_entry_that_is_just_starting_has_no_group)
{
	assert_made(merge("iExE", true, " 12"), "..12x.");
}

TEST(a_group_whose_entry_is_yet_to_be_called_comes_last)
{
	assert_made(merge("iExi", true, " 1 2"), "..1x.2");
}

TEST(groups_whose_native_frames_are_missing_come_first)
{
	assert_made(merge("xEix", false, " 1 2 3"), "12x.3ix");
	assert_made(merge("x", false, " 12"), "12x");
}

TEST(a_greenlet_has_nothing_of_the_stack_below_it)
{
	assert_made(merge("EgiExE", true, " 1 2"), ".g..1x.2");
	assert_made(merge("EiEgE", true, " 1"), "...g.1");
}

TEST(with_no_script_frames_nothing_is_hidden)
{
	assert_made(merge("xiEi", true, ""), "xiEi");
}

RUN_TESTS(cmocka_unit_test(each_group_follows_the_entry_that_runs_it),
	  cmocka_unit_test(an_innermost_entry_that_is_just_starting_has_no_group),
	  cmocka_unit_test(a_group_whose_entry_is_yet_to_be_called_comes_last),
	  cmocka_unit_test(groups_whose_native_frames_are_missing_come_first),
	  cmocka_unit_test(a_greenlet_has_nothing_of_the_stack_below_it),
	  cmocka_unit_test(with_no_script_frames_nothing_is_hidden))
