/* What has changed between two sides, for each service that both have. */
#pragma once

#include "diff/measures.h"

enum when {
	BEFORE,
	AFTER,
	WHEN_COUNT,
};

/* What an amount is divided by. */
enum basis {
	PER_SECOND,
	PER_REQUEST,
	/* For each call or wait. Work that never pauses has the same time a second, however slow.
	 */
	PER_EVENT,
};

struct change {
	const struct measure *measure;
	enum basis basis;
	double values[WHEN_COUNT], per_second[WHEN_COUNT];
	/* It is more than chance, and than two runs of one workload differ by. */
	bool is_clear;
	enum standing standing;
	double rank;
};

struct pair {
	/* Each is the sum of its replicas. */
	struct measured sides[WHEN_COUNT];
	size_t counts[WHEN_COUNT];
	enum basis basis;
	ARRAY(struct change) changes; /* those that are clear first, then the largest */
};

struct diff {
	struct side sides[WHEN_COUNT];
	ARRAY(struct pair *) pairs; /* the most changed first */
	/* From the target_key() of each that was matched, to a pointer to its pair. */
	struct table pair_of[WHEN_COUNT];
};

/* Once both sides are whole. */
void diff_compare(struct diff *diff);
void diff_release(struct diff *diff);

/* Or NULL. */
const struct pair *diff_pair_of(const struct diff *diff, enum when when,
				const struct traced_target *target);
/* Its seconds or its requests, by its basis. */
double pair_divisor(const struct pair *pair, enum when when);

static inline bool pair_has_changed(const struct pair *pair)
{
	return pair->changes.count && pair->changes.items->is_clear;
}
