#include "capture/map_sizes.h"
#include "tests/unit/unit.h"

static uint32_t size_with(struct capture_options options, size_t targets)
{
	return map_size_for(&options, &(struct scope){ .targets.count = targets }, 1000, 10);
}

TEST(a_map_grows_with_the_targets_up_to_a_limit)
{
	assert_int_equal(size_with((struct capture_options){}, 1), 1000);
	assert_int_equal(size_with((struct capture_options){}, 4096), 40960);
	assert_int_equal(size_with((struct capture_options){}, 1000000), 1048576);
}

TEST(only_a_size_that_the_user_gave_is_fixed)
{
	struct capture_options options = { .map_size = 50 };

	assert_int_equal(size_with(options, 4096), 50);
	options.map_size_may_grow = true;
	assert_int_equal(size_with(options, 1), 50);
	assert_int_equal(size_with(options, 4096), 40960);
}

RUN_TESTS(cmocka_unit_test(a_map_grows_with_the_targets_up_to_a_limit),
	  cmocka_unit_test(only_a_size_that_the_user_gave_is_fixed))
