#include "base/wall_clock.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"

#define SECONDS_PER_DAY INT64_C(86400)
#define MAX_ZONE_LENGTH 6
/* The year 2106, up to which nanoseconds fit with room to spare. */
#define LAST_SECOND INT64_C(0xffffffff)

static struct tm local_time(uint64_t time_ns)
{
	struct tm local = {};

	tzset();
	localtime_r(&(time_t){ time_ns / NS_PER_SECOND }, &local);
	return local;
}

struct clock_text format_clock(const char *format, uint64_t time_ns)
{
	struct tm local = local_time(time_ns);
	struct clock_text result = {};

	strftime(result.text, sizeof(result.text), format, &local);
	return result;
}

struct clock_text format_range(struct time_range range)
{
	struct tm from = local_time(range.from_ns), to = local_time(range.to_ns);
	bool is_one_day = from.tm_year == to.tm_year && from.tm_yday == to.tm_yday;
	struct clock_text result;
	size_t length =
		strftime(result.text, sizeof(result.text),
			 from.tm_gmtoff == to.tm_gmtoff ? "%F %T to " : "%F %T %Z to ", &from);

	strftime(result.text + length, sizeof(result.text) - length,
		 is_one_day ? "%T %Z" : "%F %T %Z", &to);
	return result;
}

struct clock_text format_exact_time(uint64_t time_ns)
{
	struct clock_text result = format_clock("%FT%T", time_ns),
			  zone = format_clock("%z", time_ns);
	size_t length = strlen(result.text);

	snprintf(result.text + length, sizeof(result.text) - length, ".%03" PRIu64 "%.3s:%.2s",
		 time_ns % NS_PER_SECOND / NS_PER_MS, zone.text, zone.text + 3);
	return result;
}

struct typed_time {
	struct tm fields;
	uint64_t fraction_ns;
	/* It stands for this long: a minute, if it has no seconds. */
	int64_t seconds;
	bool has_date, has_offset;
	char zone[MAX_ZONE_LENGTH + 1]; /* an abbreviation, or "" */
};

static const char *parse_fields(const char *text, struct typed_time *typed)
{
	static const struct {
		const char *format;
		bool has_date;
		int64_t seconds;
	} forms[] = { { "%F T %T", true, 1 }, { "%F %T", true, 1 }, { "%F T %R", true, 60 },
		      { "%F %R", true, 60 },  { "%F", true, 1 },    { "%T", false, 1 },
		      { "%R", false, 60 } };

	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		*typed = (struct typed_time){ .has_date = forms[i].has_date,
					      .seconds = forms[i].seconds };

		const char *rest = strptime(text, forms[i].format, &typed->fields);

		if (rest)
			return rest;
	}
	return NULL;
}

static bool parse(const char *text, struct typed_time *typed)
{
	cleanup_free char *upper = must_copy_string(text);

	for (char *at = upper; *at; at++)
		*at = toupper((unsigned char)*at);

	const char *rest = parse_fields(upper, typed);

	if (rest && typed->seconds == 1 && *rest == '.')
		for (uint64_t unit_ns = NS_PER_SECOND; isdigit((unsigned char)*++rest);)
			typed->fraction_ns += (*rest - '0') * (unit_ns /= 10);
	if (!rest || !*(rest += strspn(rest, " ")))
		return rest;
	if (strcmp(rest, "UTC") == 0 || strcmp(rest, "GMT") == 0)
		rest = "Z";

	const char *end = strptime(rest, "%z", &typed->fields);
	size_t letters = strspn(rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	typed->has_offset = end && !*end;
	if (!typed->has_offset)
		snprintf(typed->zone, sizeof(typed->zone), "%s", rest);
	return typed->has_offset || (letters >= 3 && letters <= MAX_ZONE_LENGTH && !rest[letters]);
}

bool is_clock_time(const char *text)
{
	struct typed_time typed;

	return parse(text, &typed);
}

typedef ARRAY(uint64_t) time_list;

/* None on the night that skips an hour, and two on the night that repeats one. */
static void add_on_day(time_list *times, const struct typed_time *typed, const struct tm *day)
{
	for (int is_summer = 1; is_summer >= 0; is_summer--) {
		struct tm made = typed->fields;

		made.tm_year = day->tm_year;
		made.tm_mon = day->tm_mon;
		made.tm_mday = day->tm_mday;
		made.tm_isdst = is_summer;

		time_t second =
			typed->has_offset ? timegm(&made) - typed->fields.tm_gmtoff : mktime(&made);
		uint64_t time_ns = second * NS_PER_SECOND + typed->fraction_ns;

		if (second >= 0 && second <= LAST_SECOND && made.tm_mday == day->tm_mday &&
		    made.tm_hour == typed->fields.tm_hour && made.tm_min == typed->fields.tm_min &&
		    (!*typed->zone || strcasecmp(typed->zone, made.tm_zone) == 0) &&
		    (!times->count || times->items[times->count - 1] != time_ns))
			*array_add(times) = time_ns;
	}
}

static time_list list_times(const struct typed_time *typed, struct time_range span)
{
	time_list times = {};
	time_t last = MIN(span.to_ns / NS_PER_SECOND, LAST_SECOND) + 2 * SECONDS_PER_DAY;
	struct tm day;

	if (typed->has_date)
		add_on_day(&times, typed, &typed->fields);
	for (time_t second = span.from_ns / NS_PER_SECOND - 2 * SECONDS_PER_DAY;
	     !typed->has_date && second <= last; second += SECONDS_PER_DAY)
		add_on_day(&times, typed, gmtime_r(&second, &day));
	return times;
}

static uint64_t distance_ns(uint64_t time_ns, uint64_t length_ns, struct time_range span)
{
	return time_ns > span.to_ns		     ? time_ns - span.to_ns
	       : time_ns + length_ns <= span.from_ns ? span.from_ns - time_ns
						     : 0;
}

int clock_time_find(const char *text, struct time_range span, uint64_t after_ns, uint64_t *time_ns,
		    struct error *err)
{
	struct typed_time typed;

	if (!parse(text, &typed))
		return error_set(err, -EINVAL, "'%s' is no time", text);
	if (after_ns && !typed.has_date)
		span = (struct time_range){
			after_ns + 1, MIN(span.to_ns, after_ns + SECONDS_PER_DAY * NS_PER_SECOND)
		};

	time_list times = list_times(&typed, span);
	uint64_t least_ns = UINT64_MAX, other_ns = 0;

	array_for_each(candidate, &times) {
		uint64_t away_ns = distance_ns(*candidate, typed.seconds * NS_PER_SECOND, span);

		if (away_ns < least_ns) {
			least_ns = away_ns;
			*time_ns = *candidate;
		} else if (!away_ns) {
			other_ns = *candidate;
		}
	}
	array_free(&times);
	if (least_ns == UINT64_MAX && *typed.zone)
		return error_set(
			err, -EINVAL,
			"'%s' is not in this machine's zone, which is %s; give an offset such as +01:00, or set TZ",
			text, format_clock("%Z", span.from_ns).text);
	if (least_ns == UINT64_MAX)
		return error_set(err, -EINVAL, "the clock never read '%s' here", text);
	if (other_ns)
		return error_set(err, -EINVAL, "'%s' is ambiguous: write '%s' or '%s'", text,
				 format_clock("%F %T %Z", *time_ns).text,
				 format_clock("%F %T %Z", other_ns).text);
	return 0;
}
