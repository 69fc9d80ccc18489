#pragma once

#include <stdio.h>

#include "model/metrics.h"

/* In Prometheus' text format, version 0.0.4. */
/* All zeros is the start. */
struct prometheus_cursor {
	size_t family;
	const struct target_metrics *target; /* the last that was printed in this family, or NULL */
};

/* Prints a small part. Returns false, and prints nothing, at the end. */
bool view_prometheus_next(const struct metrics *metrics, struct prometheus_cursor *cursor,
			  FILE *file);
