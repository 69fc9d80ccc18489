/* Times of day as people read and type them, in the local zone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* In nanoseconds since 1970. */
struct time_range {
	uint64_t from_ns, to_ns;
};

struct clock_text {
	char text[80];
};

/* By strftime()'s rules. */
struct clock_text format_clock(const char *format, uint64_t time_ns);
/* "2026-12-29 03:09:03 to 03:09:13 CET" */
struct clock_text format_range(struct time_range range);
/* In RFC 3339, to the millisecond, so that typing it gives the same time in any zone. */
struct clock_text format_exact_time(uint64_t time_ns);

/* Whether it is 03:09, 03:09:03 or a date, with or without a time and a zone. */
bool is_clock_time(const char *text);
/*
 * The one time within `span` at which the clock read so, or else the nearest outside it. With no
 * date, and with `after_ns` above 0, only the day that follows that time is searched.
 */
int clock_time_find(const char *text, struct time_range span, uint64_t after_ns, uint64_t *time_ns,
		    struct error *err);
