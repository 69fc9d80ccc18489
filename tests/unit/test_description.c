#include "symbols/description.h"
#include "tests/unit/unit.h"

TEST(what_could_leave_a_directory_is_blanked)
{
	struct description description = { .build_id = "ab/../../cd",
					   .link = "../../etc/shadow",
					   .alt_build_id = "a" };

	description_sanitize(&description);
	assert_string_equal(description.build_id, "");
	assert_string_equal(description.link, "");
	assert_string_equal(description.alt_build_id, "");
}

TEST(every_string_gets_an_end)
{
	struct description description;

	memset(&description, 'a', sizeof(description));
	description_sanitize(&description);
	assert_int_equal(strlen(description.build_id), sizeof(description.build_id) - 1);
	assert_int_equal(strlen(description.link), sizeof(description.link) - 1);
	assert_int_equal(strlen(description.alt_path), sizeof(description.alt_path) - 1);
}

RUN_TESTS(cmocka_unit_test(what_could_leave_a_directory_is_blanked),
	  cmocka_unit_test(every_string_gets_an_end))
