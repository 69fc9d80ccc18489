#include "unit.h"
#include "unwind/x86_lookahead.h"

static void read_hexadecimal(void *text, void *to, size_t size, __u64 address)
{
	const char *digits = text;

	for (size_t i = 0, at = 2 * address; i < size; i++, at += 2)
		((uint8_t *)to)[i] =
			at < strlen(digits)
				? strtoul((char[]){ digits[at], digits[at + 1], 0 }, NULL, 16)
				: 0xcc;
}

/* In words from the stack pointer to the caller's; 0 if the frame pointer is to be followed. */
static int frame_words(const char *code)
{
	struct unwind_row row = x86_look_ahead(read_hexadecimal, (void *)code, 0);

	return row.kind == ROW_FROM_SP ? row.base : 0;
}

TEST(code_that_returns_without_popping_the_frame_pointer_has_no_frame)
{
	assert_int_equal(frame_words("4801f8"
				     "c3"),
			 1); /* add; ret */
	assert_int_equal(frame_words("4883c410"
				     "5b"
				     "c3"),
			 4); /* add $16, %rsp; pop %rbx; ret */
	assert_int_equal(frame_words("7405"
				     "e800000000"
				     "cc"),
			 0);				  /* either way ends in a throw */
	assert_int_equal(frame_words("ff2500000000"), 1); /* a tail call */
}

TEST(a_frame_is_not_there_before_its_prologue_has_ended)
{
	assert_int_equal(frame_words("55"
				     "4889e5"),
			 1); /* push %rbp; mov %rsp, %rbp */
	assert_int_equal(frame_words("4889e5"), 2);
}

TEST(code_that_pops_the_frame_pointer_or_never_returns_has_a_frame)
{
	assert_int_equal(frame_words("4801f8"
				     "5d"
				     "c3"),
			 0);
	assert_int_equal(frame_words("c9"
				     "c3"),
			 0);
	assert_int_equal(frame_words("ebfe"), 0);
}

TEST(the_frame_at_a_patchpoint_is_found_from_its_prologue)
{
	/* push %rbp; sub $0x60, %rsp; lea 0x60(%rsp), %rbp; jg; lea; mov; call */
	const char *code = "55"
			   "4883ec60"
			   "488d6c2460"
			   "7f0e"
			   "488d7db0"
			   "be15000000"
			   "e800000000";
	struct unwind_row row = x86_look_ahead(read_hexadecimal, (void *)code, strlen(code) / 2);

	assert_int_equal(row.kind, ROW_FROM_SP);
	assert_int_equal(row.base, 0x70 / WORD_SIZE);
	assert_int_equal(row.saved_fp, -2);
}

RUN_TESTS(cmocka_unit_test(the_frame_at_a_patchpoint_is_found_from_its_prologue),
	  cmocka_unit_test(code_that_returns_without_popping_the_frame_pointer_has_no_frame),
	  cmocka_unit_test(a_frame_is_not_there_before_its_prologue_has_ended),
	  cmocka_unit_test(code_that_pops_the_frame_pointer_or_never_returns_has_a_frame))
