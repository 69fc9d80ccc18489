#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"

#define DIGITS "0123456789"

struct unit {
	const char *spellings[7];
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ { "ns", "nsec", "nsecs", "nanosecond", "nanoseconds" }, 1 },
	{ { "us", "usec", "usecs", "microsecond", "microseconds" }, NS_PER_US },
	/* The micro sign, and the Greek letter that looks the same. */
	{ { "\u00b5s", "\u03bcs" }, NS_PER_US },
	{ { "ms", "msec", "msecs", "millisecond", "milliseconds" }, NS_PER_MS },
	{ { "", "s", "sec", "secs", "second", "seconds" }, NS_PER_SECOND },
	{ { "m", "min", "mins", "minute", "minutes" }, 60 * NS_PER_SECOND },
	{ { "h", "hr", "hrs", "hour", "hours" }, 3600 * NS_PER_SECOND },
	{ { "d", "day", "days" }, 86400 * NS_PER_SECOND },
	{},
};

static const struct unit size_units[] = {
	{ { "", "b", "byte", "bytes" }, 1 },
	{ { "k", "kb", "ki", "kib" }, 1 << 10 },
	{ { "m", "mb", "mi", "mib" }, 1 << 20 },
	{ { "g", "gb", "gi", "gib" }, 1 << 30 },
	{ { "t", "tb", "ti", "tib" }, UINT64_C(1) << 40 },
	{},
};

char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count)
{
	cleanup_free char *copy = must_copy_string(text);
	const char *digits = trim(copy);

	if (!*digits || digits[strspn(digits, DIGITS)])
		return false;
	errno = 0;
	*count = strtoull(digits, NULL, 10);
	return errno == 0 && *count >= min && *count <= max;
}

static uint64_t unit_factor(const struct unit *units, const char *name)
{
	for (; units->factor; units++)
		for (const char *const *spelling = units->spellings; *spelling; spelling++)
			if (strcasecmp(*spelling, name) == 0)
				return units->factor;
	return 0;
}

/* A number and its unit. */
struct term {
	long double value; /* in the smallest unit */
	uint64_t factor;
	bool has_unit;
};

/* Moves `*text` to the next number, or to the end. */
static bool read_term(const char **text, const struct unit *units, struct term *term)
{
	char *after;
	long double number = strtold(*text, &after);

	/* strtold also takes signs, exponents, hexadecimal and "inf". */
	if (after == *text || after != *text + strspn(*text, DIGITS "."))
		return false;
	*text = after + strcspn(after, DIGITS ".");

	cleanup_free char *copy = must(strndup(after, *text - after));
	const char *unit = trim(copy);
	uint64_t factor = unit_factor(units, unit);

	*term = (struct term){ number * factor, factor, *unit };
	return factor;
}

static bool parse_quantity(const char *text, const struct unit *units, bool may_add_up,
			   uint64_t *result)
{
	cleanup_free char *copy = must_copy_string(text);
	const char *rest = trim(copy);
	struct term term;

	if (!read_term(&rest, units, &term))
		return false;

	long double sum = term.value + 0.5L;

	/* 1m30 could mean several things, and 1m30m is a slip. */
	for (struct term last = term; *rest; last = term) {
		if (!may_add_up || !last.has_unit || !read_term(&rest, units, &term) ||
		    !term.has_unit || term.factor >= last.factor)
			return false;
		sum += term.value;
	}
	if (sum >= (long double)(INT64_MAX / 2))
		return false;
	*result = (uint64_t)sum;
	return true;
}

bool parse_duration(const char *text, uint64_t *duration_ns)
{
	return parse_quantity(text, time_units, true, duration_ns);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, size_units, false, bytes);
}
