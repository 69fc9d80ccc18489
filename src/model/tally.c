#include "model/tally.h"

void tally_add(struct table *tally, const char *name, uint64_t count)
{
	*(uint64_t *)table_find_or_add(tally, name, strlen(name), sizeof(count)) += count;
}

uint64_t tally_total(const struct table *tally)
{
	uint64_t total = 0;

	table_for_each(uint64_t, count, tally)
		total += *count;
	return total;
}

static int compare_entries(const void *left, const void *right)
{
	const struct tally_entry *a = left, *b = right;

	return compare_numbers(b->count, a->count) ?: strcmp(a->name, b->name);
}

tally_list tally_sorted(const struct table *tally)
{
	tally_list list = {};

	table_for_each(uint64_t, count, tally)
		*array_add(&list) = (struct tally_entry){ table_key(count), *count };
	array_sort(&list, compare_entries);
	return list;
}
