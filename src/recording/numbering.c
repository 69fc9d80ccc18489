#include "recording/numbering.h"

uint32_t numbering_add(struct numbering *numbering, uint32_t number)
{
	if (number <= numbering->last)
		return 0;
	numbering->count++;
	if (!numbering->runs.count || number != numbering->last + 1)
		*array_add(&numbering->runs) = (struct number_run){ number, numbering->count, 0 };
	numbering->runs.items[numbering->runs.count - 1].count++;
	numbering->last = number;
	return numbering->count;
}

uint32_t numbering_find(const struct numbering *numbering, uint32_t number)
{
	size_t before = array_count_up_to(&numbering->runs, first, number);
	const struct number_run *run = before ? &numbering->runs.items[before - 1] : NULL;

	return run && number - run->first < run->count ? run->renumbered + (number - run->first)
						       : 0;
}
