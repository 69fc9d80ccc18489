#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"

#define DIGITS "0123456789"

struct unit {
	const char *spellings[5];
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ { "ns" }, 1 },
	{ { "us", "µs" }, NS_PER_US },
	{ { "ms" }, NS_PER_MS },
	{ { "", "s", "sec" }, NS_PER_SECOND },
	{ { "m", "min" }, 60 * NS_PER_SECOND },
	{ { "h" }, 3600 * NS_PER_SECOND },
	{ { "d" }, 86400 * NS_PER_SECOND },
	{},
};

static const struct unit size_units[] = {
	{ { "", "b" }, 1 },
	{ { "k", "kb", "kib" }, 1 << 10 },
	{ { "m", "mb", "mib" }, 1 << 20 },
	{ { "g", "gb", "gib" }, 1 << 30 },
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

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
	cleanup_free char *copy = must_copy_string(text);
	char *number = trim(copy), *unit;
	long double value = strtold(number, &unit);

	/* strtold also takes signs, exponents, hexadecimal and "inf". */
	if (unit == number || unit != number + strspn(number, DIGITS "."))
		return false;

	uint64_t factor = unit_factor(units, trim(unit));

	value = value * factor + 0.5L;
	if (!factor || value >= (long double)(INT64_MAX / 2))
		return false;
	*result = (uint64_t)value;
	return true;
}

bool parse_duration(const char *text, uint64_t *duration_ns)
{
	return parse_quantity(text, time_units, duration_ns);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, size_units, bytes);
}
