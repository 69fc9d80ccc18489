#include "base/clock.h"
#include "cli/moments.h"
#include "tests/unit/unit.h"

/* Central Europe, which needs no file of zones. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static uint64_t utc(const char *text)
{
	struct tm fields = {};

	assert_non_null(strptime(text, "%F %T", &fields));
	return timegm(&fields) * NS_PER_SECOND;
}

/* The range as it is shown, or the message. A recording's ends are given in UTC. */
static const char *range_in(const char *start, const char *end, const char *from, const char *to)
{
	static struct error result;
	cleanup(moments_release) struct moments moments = {};
	struct time_range span = { utc(start), utc(end) }, range;

	setenv("TZ", ZONE, true);
	if ((from && moment_set(&moments.from, from, false, &result)) ||
	    (to && moment_set(&moments.to, to, true, &result)) ||
	    moments_check_order(&moments, &result) || moments_find(&moments, span, &range, &result))
		return result.message;
	error_format(&result, "%s",
		     format_range((struct time_range){ from ? range.from_ns : span.from_ns,
						       to ? range.to_ns : span.to_ns })
			     .text);
	return result.message;
}

#define AN_HOUR "2026-12-29 02:00:30", "2026-12-29 03:00:30"
#define TWO_DAYS "2026-12-28 02:00:00", "2026-12-30 00:00:00"
#define AUTUMN_NIGHT "2026-10-24 22:00:00", "2026-10-25 05:00:00"

TEST(each_way_to_write_a_time_gives_that_time)
{
	static const char *const ways[] = { "03:09",
					    "3:09",
					    "03:09:00",
					    "03:09:00.000",
					    "2026-12-29 03:09",
					    "2026-12-29  03:09:00",
					    "2026-12-29T03:09",
					    "2026-12-29t02:09:00z",
					    "2026-12-29T03:09:00+01:00",
					    "2026-12-28T21:09:00-0500",
					    "2026-12-29 03:09:00 CET",
					    "03:09 cet",
					    "02:09 UTC",
					    "510",
					    "8m30s",
					    "-51.5m" };

	for (size_t i = 0; i < COUNT_OF(ways); i++)
		assert_string_equal(range_in(AN_HOUR, ways[i], NULL),
				    "2026-12-29 03:09:00 to 04:00:30 CET");
}

TEST(what_is_shown_exactly_reads_back_as_that_time)
{
	setenv("TZ", ZONE, true);
	for (int round = 0; round < 1000; round++) {
		uint64_t time_ns = utc("2026-01-01 00:00:00") +
				   random_below(UINT64_C(365) * 86400000) * NS_PER_MS,
			 found_ns;
		struct error err;

		assert_int_equal(clock_time_find(format_exact_time(time_ns).text,
						 (struct time_range){}, 0, &found_ns, &err),
				 0);
		assert_int_equal(found_ns, time_ns);
	}
}

TEST(a_time_just_outside_the_recording_is_the_nearest)
{
	assert_string_equal(range_in(AN_HOUR, "03:00", "05:00"),
			    "2026-12-29 03:00:00 to 05:00:00 CET");
	assert_string_equal(range_in(AN_HOUR, "23:50", NULL),
			    "2026-12-28 23:50:00 to 2026-12-29 04:00:30 CET");
	assert_string_equal(range_in(AN_HOUR, "-2h", "-0"), "2026-12-29 03:00:30 to 04:00:30 CET");
}

TEST(a_time_of_day_that_the_recording_has_twice_needs_a_date_but_its_end_does_not)
{
	assert_string_equal(
		range_in(TWO_DAYS, "03:09", NULL),
		"'03:09' is ambiguous: write '2026-12-28 03:09:00 CET' or '2026-12-29 03:09:00 CET'");
	assert_string_equal(range_in(TWO_DAYS, "2026-12-28 23:50", "00:10"),
			    "2026-12-28 23:50:00 to 2026-12-29 00:10:00 CET");
}

TEST(the_hour_that_a_night_repeats_needs_a_zone_and_one_that_it_skips_is_refused)
{
	assert_contains(range_in(AUTUMN_NIGHT, "2026-10-25 02:30", NULL),
			"write '2026-10-25 02:30:00 CEST' or '2026-10-25 02:30:00 CET'");
	assert_string_equal(range_in(AUTUMN_NIGHT, "02:30 CEST", "02:30 CET"),
			    "2026-10-25 02:30:00 CEST to 02:30:00 CET");
	assert_contains(
		range_in("2026-03-29 00:00:00", "2026-03-29 03:00:00", "2026-03-29 02:30", NULL),
		"never read");
}

TEST(what_is_no_time_or_is_in_the_wrong_order_says_so)
{
	static const char *const wrong[] = { "25:00",	   "03:61",	 "03:09 x", "yesterday",
					     "29.12.2026", "2026-13-01", "--5m",    "03:09pm" };

	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_contains(range_in(AN_HOUR, wrong[i], NULL), "expected a time");
	assert_contains(range_in(AN_HOUR, "2026-02-30 03:00", NULL), "never read");
	assert_contains(range_in(AN_HOUR, "03:09 PST", NULL),
			"not in this machine's zone, which is CET");
	assert_contains(range_in(AN_HOUR, "-5m", "-10m"), "--to must be later");
	assert_contains(range_in(AN_HOUR, "03:20", "03:10"), "--to must be later");
}

RUN_TESTS(cmocka_unit_test(each_way_to_write_a_time_gives_that_time),
	  cmocka_unit_test(what_is_shown_exactly_reads_back_as_that_time),
	  cmocka_unit_test(a_time_just_outside_the_recording_is_the_nearest),
	  cmocka_unit_test(
		  a_time_of_day_that_the_recording_has_twice_needs_a_date_but_its_end_does_not),
	  cmocka_unit_test(
		  the_hour_that_a_night_repeats_needs_a_zone_and_one_that_it_skips_is_refused),
	  cmocka_unit_test(what_is_no_time_or_is_in_the_wrong_order_says_so))
