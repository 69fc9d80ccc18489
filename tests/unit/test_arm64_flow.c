#include "unit.h"
#include "unwind/arm64_flow.h"

#define LOST ARM64_UNKNOWN

/* An instruction, and the frame just before it. */
struct line {
	uint32_t word;
	int32_t sp, fp, saved_fp, saved_return;
};

static struct arm64_frame *follow(const struct line *lines, size_t count)
{
	uint32_t words[count];

	for (size_t i = 0; i < count; i++)
		words[i] = lines[i].word;
	return arm64_flow_follow((const uint8_t *)words, count);
}

static void assert_frames(const struct line *lines, size_t count)
{
	struct arm64_frame *frames = follow(lines, count);

	for (size_t i = 0; i < count; i++) {
		assert_true(frames[i].is_reached);
		assert_int_equal(frames[i].sp, lines[i].sp);
		assert_int_equal(frames[i].fp, lines[i].fp);
		assert_int_equal(frames[i].saved_fp, lines[i].saved_fp);
		assert_int_equal(frames[i].saved_return, lines[i].saved_return);
	}
	free(frames);
}

TEST(a_frame_is_known_from_prologue_to_epilogue_and_on_a_way_around_them)
{
	static const struct line lines[] = {
		{ 0xb4000120, 0, LOST, 0, 0 },	  /* cbz x0, the last */
		{ 0xa9bd7bfd, 0, LOST, 0, 0 },	  /* stp x29, x30, [sp, #-48]! */
		{ 0x910003fd, 48, LOST, 48, 40 }, /* mov x29, sp */
		{ 0xcb2963ff, 48, 48, 48, 40 },	  /* sub sp, sp, x9 */
		{ 0xd63f0000, LOST, 48, 48, 40 }, /* blr x0 */
		{ 0x910003bf, LOST, 48, 48, 40 }, /* mov sp, x29 */
		{ 0xa8c37bfd, 48, 48, 48, 40 },	  /* ldp x29, x30, [sp], #48 */
		{ 0xd50323bf, 0, LOST, 0, 0 },	  /* autiasp */
		{ 0xd65f03c0, 0, LOST, 0, 0 },	  /* ret */
		{ 0xd65f03c0, 0, LOST, 0, 0 },	  /* ret */
	};

	assert_frames(lines, COUNT_OF(lines));
}

TEST(a_return_address_may_be_saved_alone)
{
	static const struct line lines[] = {
		{ 0xd14007ff, 0, LOST, 0, 0 },	     /* sub sp, sp, #4096 */
		{ 0xf90007fe, 4096, LOST, 0, 0 },    /* str x30, [sp, #8] */
		{ 0x94000100, 4096, LOST, 0, 4088 }, /* bl */
		{ 0xf94007fe, 4096, LOST, 0, 4088 }, /* ldr x30, [sp, #8] */
		{ 0x914007ff, 4096, LOST, 0, 0 },    /* add sp, sp, #4096 */
		{ 0x14000100, 0, LOST, 0, 0 },	     /* b, to another function */
	};

	assert_frames(lines, COUNT_OF(lines));
}

TEST(a_call_loses_a_return_address_that_was_not_saved)
{
	static const struct line lines[] = {
		{ 0x94000100, 0, LOST, 0, 0 },	  /* bl */
		{ 0xf81f0ffe, 0, LOST, 0, LOST }, /* str x30, [sp, #-16]! */
		{ 0xd65f03c0, 16, LOST, 0, LOST },
	};

	assert_frames(lines, COUNT_OF(lines));
}

TEST(a_loop_that_moves_the_stack_pointer_loses_it)
{
	static const struct line lines[] = {
		{ 0xd10043ff, LOST, LOST, 0, 0 }, /* sub sp, sp, #16 */
		{ 0x54ffffe1, LOST, LOST, 0, 0 }, /* b.ne, back */
	};

	assert_frames(lines, COUNT_OF(lines));
}

TEST(what_only_a_computed_jump_reaches_has_no_frame)
{
	static const struct line lines[] = { { .word = 0xd61f0000 }, { .word = 0xd65f03c0 } };
	struct arm64_frame *frames = follow(lines, COUNT_OF(lines));

	assert_true(arm64_frame_is_known(&frames[0]));
	assert_false(arm64_frame_is_known(&frames[1]));
	free(frames);
}

RUN_TESTS(cmocka_unit_test(a_frame_is_known_from_prologue_to_epilogue_and_on_a_way_around_them),
	  cmocka_unit_test(a_return_address_may_be_saved_alone),
	  cmocka_unit_test(a_call_loses_a_return_address_that_was_not_saved),
	  cmocka_unit_test(a_loop_that_moves_the_stack_pointer_loses_it),
	  cmocka_unit_test(what_only_a_computed_jump_reaches_has_no_frame))
