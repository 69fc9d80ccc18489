#include "model/limits.h"

#include <string.h>

#include "stream/reader.h"

bool limits_add(struct limits *limits, const struct record *record)
{
	struct limit_record facts = *(const struct limit_record *)record_body(record);
	const char *cgroup = record_string(record, 0);

	if (facts.kind >= LIMIT_KIND_COUNT)
		return false;

	struct limit *limit = table_find_or_add(&limits->by_cgroup[facts.kind], cgroup,
						strlen(cgroup), sizeof(*limit));

	facts.periods += limit->facts.periods;
	facts.hits += limit->facts.hits;
	facts.reread_bytes += limit->facts.reread_bytes;
	*limit = (struct limit){ facts, table_key(limit) };
	return true;
}

const struct limit *limits_tightest(const struct limits *limits, enum limit_kind kind)
{
	const struct limit *tightest = NULL;

	table_for_each(struct limit, limit, &limits->by_cgroup[kind])
		if (limit->facts.hits > (tightest ? tightest->facts.hits : 0))
			tightest = limit;
	return tightest;
}

const struct limit *limits_smallest(const struct limits *limits, enum limit_kind kind)
{
	const struct limit *smallest = NULL;

	table_for_each(struct limit, limit, &limits->by_cgroup[kind])
		if (!smallest || limit->facts.amount < smallest->facts.amount)
			smallest = limit;
	return smallest;
}

void limits_clear(struct limits *limits)
{
	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		table_clear(&limits->by_cgroup[kind]);
}
