/* Counts, times, sizes and shares as people read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that several fit in one printf(). */
struct short_text {
	char text[32];
};

struct short_text format_count(uint64_t count);
struct short_text format_duration(uint64_t duration_ns, bool unicode);
struct short_text format_size(uint64_t bytes);
/* Never rounds to 0% or 100% what is not. */
struct short_text format_percent(uint64_t part, uint64_t whole);
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
