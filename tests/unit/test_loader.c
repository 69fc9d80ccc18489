/* What the loader checks before anything needs a kernel. */
#include "kernel/loader.h"
#include "tests/unit/unit.h"

TEST(a_program_that_nothing_would_run_is_an_error)
{
	cleanup(loader_release) struct loader loader = {};
	struct error err;

	assert_int_equal(loader_open(&loader, false, &err), 0);
	loader_enable(&loader, "histogram_");
	assert_int_equal(loader_check_attached(&loader, &err), 0);
	loader_enable(&loader, "profile_");
	assert_int_equal(loader_check_attached(&loader, &err), -ENOLINK);
	assert_contains(err.message, "profile_sample");
}

RUN_TESTS(cmocka_unit_test(a_program_that_nothing_would_run_is_an_error))
