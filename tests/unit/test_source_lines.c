#include <sys/mman.h>

#include "scripts/runtimes.h"
#include "unit.h"

#define TEXT_AT 64

/* The lines of a function that spans all of `text`, in a memory whose first word is `witness`. */
static bool find(const void *text, size_t length, uint32_t width, uint64_t witness,
		 struct script_function *function)
{
	cleanup_fd int memory = memfd_create("memory", 0);
	struct source_lines known = {};
	struct script_origin origin = { TEXT_AT, length, width, .function_end = length };

	assert_int_equal(pwrite(memory, &witness, sizeof(witness), 0), sizeof(witness));
	assert_int_equal(pwrite(memory, text, length * width, TEXT_AT), length * width);

	bool is_there = source_lines_find(&known, memory, &origin, function);

	source_lines_release(&known);
	return is_there;
}

TEST(lines_end_as_they_do_in_javascript)
{
	static const uint16_t text[] = { 'a', '\n', 'b', '\r', '\n', 'c', '\r', 'd', 0x2028, 'e' };
	static const uint32_t lines[] = { 1, 1, 2, 2, 2, 3, 3, 4, 4, 5 };
	cleanup(script_function_release) struct script_function function = {};

	assert_true(find(text, COUNT_OF(text), 2, 0, &function));
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_int_equal(script_function_line(&function, i), lines[i]);
}

TEST(a_text_that_has_moved_gives_no_lines)
{
	cleanup(script_function_release) struct script_function function = {};

	assert_false(find("a\nb", 3, 1, 1, &function));
	assert_int_equal(function.lines.count, 0);
}

RUN_TESTS(cmocka_unit_test(lines_end_as_they_do_in_javascript),
	  cmocka_unit_test(a_text_that_has_moved_gives_no_lines))
