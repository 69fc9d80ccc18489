#include "base/quantities.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/memory.h"

struct short_text format_count(uint64_t count)
{
	struct short_text result = {};
	char digits[21], *end = result.text;
	int length = sprintf(digits, "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	return result;
}

struct short_text format_duration(uint64_t duration_ns, bool unicode)
{
	const char *const units[] = { "ns", unicode ? "µs" : "us", "ms", "s" };
	struct short_text result;
	double value = duration_ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit && value < 99.95 ? 1 : 0, value,
		 units[unit]);
	return result;
}

struct short_text format_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct short_text result;
	double value = bytes;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit && value < 99.95 ? 1 : 0, value,
		 units[unit]);
	return result;
}

struct short_text format_percent(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * part / whole : 0;
	struct short_text result;

	if (part && part < whole)
		percent = MIN(MAX(percent, 0.1), 99.9);
	snprintf(result.text, sizeof(result.text), "%.1f%%", percent);
	return result;
}
