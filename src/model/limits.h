/* The CPU and memory limits over one target, and how often they were reached in one interval. */
#pragma once

#include <stdbool.h>

#include "base/table.h"
#include "stream/records.h"

struct limit {
	struct limit_record facts;
	const char *cgroup;
};

struct limits {
	struct table by_cgroup[LIMIT_KIND_COUNT];
};

/* Returns false if it is malformed. */
bool limits_add(struct limits *limits, const struct record *record);
/* The one that was reached most, or NULL if none is known to have been. */
const struct limit *limits_tightest(const struct limits *limits, enum limit_kind kind);
/* Whether it was reached or not; or NULL. */
const struct limit *limits_smallest(const struct limits *limits, enum limit_kind kind);
void limits_clear(struct limits *limits);
