/* Counts by name. The table's values are uint64_t. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/table.h"

struct tally_entry {
	const char *name;
	uint64_t count;
};

typedef ARRAY(struct tally_entry) tally_list;

void tally_add(struct table *tally, const char *name, uint64_t count);
uint64_t tally_total(const struct table *tally);
/* Largest first. The caller frees the array; the names stay the table's. */
tally_list tally_sorted(const struct table *tally);
