/* The options that a trace was made with, and that leave something out of its results. */
#pragma once

#include "base/memory.h"
#include "stream/reader.h"

struct filter {
	char *option; /* without its dashes */
	char *value;  /* "" for a flag */
	uint32_t probes;
};

struct filters {
	/* The first release did not record them. */
	bool are_known;
	ARRAY(struct filter) given;
};

void filters_add(struct filters *filters, const struct record *record);
/* Those that narrow the probes, as they were typed. The caller frees it. */
char *filters_text(const struct filters *filters, uint32_t probes);
/* In any order. Those that are not known count as none. */
bool filters_are_same(const struct filters *a, const struct filters *b, uint32_t probes);
void filters_release(struct filters *filters);

static inline bool filter_narrows(const struct filter *filter, uint32_t probes)
{
	return !filter->probes || filter->probes & probes;
}
