#include "base/clock.h"
#include "base/parse.h"
#include "tests/unit/unit.h"

typedef bool quantity_parser(const char *text, uint64_t *value);

static uint64_t parsed(quantity_parser *parse, const char *text)
{
	uint64_t value = 0;

	if (!parse(text, &value))
		fail_msg("'%s' was refused", text);
	return value;
}

TEST(a_duration_takes_fractions_units_and_blanks)
{
	assert_int_equal(parsed(parse_duration, "10"), 10 * NS_PER_SECOND);
	assert_int_equal(parsed(parse_duration, ".5"), 500 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, " 500 MS\r\n"), 500 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, "2m"), 120 * NS_PER_SECOND);
	assert_int_equal(parsed(parse_duration, "1.5h"), 5400 * NS_PER_SECOND);
	assert_int_equal(parsed(parse_duration, "7µs"), 7000);
	assert_int_equal(parsed(parse_duration, "010"), 10 * NS_PER_SECOND);
}

TEST(a_duration_may_have_several_units_and_their_long_names)
{
	static const char *const refused[] = { "1m30",	 "1m30m", "30s1m",  "1 30ms", "1m-30s",
					       "1m,30s", "1m.s",  "1m1e1s", "2minss", "1Mi" };
	uint64_t value;

	assert_int_equal(parsed(parse_duration, "1m30s"), 90 * NS_PER_SECOND);
	assert_int_equal(parsed(parse_duration, "2mins"), 120 * NS_PER_SECOND);
	assert_int_equal(parsed(parse_duration, "1h0m0s"), 3600 * NS_PER_SECOND);
	assert_int_equal(parsed(parse_duration, "1 Day 2 hours 1.5 secs"), 93601500 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, "1s2ms3\u03bcs4ns"), 1002003004);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		if (parse_duration(refused[i], &value))
			fail_msg("'%s' was taken", refused[i]);
	assert_false(parse_duration("50000d100000h", &value));
}

TEST(a_decimal_fraction_is_exact_to_the_nanosecond)
{
	for (int round = 0; round < 10000; round++) {
		uint64_t seconds = random_below(100000), rest_ns = random_below(NS_PER_SECOND);
		cleanup_free char *text = must_format("%lu.%09lu", seconds, rest_ns);

		assert_int_equal(parsed(parse_duration, text), seconds * NS_PER_SECOND + rest_ns);
	}
}

TEST(sizes_are_powers_of_1024)
{
	assert_int_equal(parsed(parse_size, "4096"), 4096);
	assert_int_equal(parsed(parse_size, "64K"), 65536);
	assert_int_equal(parsed(parse_size, "1.5MiB"), 3 << 19);
	assert_int_equal(parsed(parse_size, "8gb"), 8ULL << 30);
	assert_int_equal(parsed(parse_size, "500Mi"), 500 << 20);
	assert_int_equal(parsed(parse_size, "1Gi"), 1 << 30);
	assert_int_equal(parsed(parse_size, "4 ki"), 4096);
	assert_int_equal(parsed(parse_size, "2Ti"), 2ULL << 40);
	assert_false(parse_size("1G500M", &(uint64_t){ 0 }));
}

TEST(what_only_the_c_library_calls_a_number_is_refused)
{
	static const char *const texts[] = {
		"",    " ",   ".",     "m",   "-1",  "+1",   "1e3", "0x10",
		"inf", "nan", "1.2.3", "1,5", "1 2", "1m30", "1x",  "99999999999999999999",
	};
	uint64_t value;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (parse_duration(texts[i], &value) || parse_size(texts[i], &value) ||
		    parse_count(texts[i], 0, UINT64_MAX, &value))
			fail_msg("'%s' was taken", texts[i]);
	assert_false(parse_duration("9999999d", &value));
}

TEST(a_count_is_whole_and_within_its_bounds)
{
	uint64_t count;

	assert_true(parse_count(" 099\n", 99, 99, &count));
	assert_int_equal(count, 99);
	assert_true(parse_count("18446744073709551615", 0, UINT64_MAX, &count));
	assert_false(parse_count("18446744073709551616", 0, UINT64_MAX, &count));
	assert_false(parse_count("0", 1, 9, &count));
	assert_false(parse_count("10", 1, 9, &count));
	assert_false(parse_count("1.0", 1, 9, &count));
}

RUN_TESTS(cmocka_unit_test(a_duration_takes_fractions_units_and_blanks),
	  cmocka_unit_test(a_duration_may_have_several_units_and_their_long_names),
	  cmocka_unit_test(a_decimal_fraction_is_exact_to_the_nanosecond),
	  cmocka_unit_test(sizes_are_powers_of_1024),
	  cmocka_unit_test(what_only_the_c_library_calls_a_number_is_refused),
	  cmocka_unit_test(a_count_is_whole_and_within_its_bounds))
