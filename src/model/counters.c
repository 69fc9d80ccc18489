#include "model/counters.h"

#include "stream/reader.h"

/* Far more than a trace has. It bounds what a damaged record can make a target allocate. */
#define MAX_COUNTER_NUMBER 256

bool counters_define(counter_list *counters, const struct record *record)
{
	const struct counter_record *facts = record_body(record);

	if (facts->counter != counters->count + 1 || facts->counter > MAX_COUNTER_NUMBER)
		return false;
	*array_add(counters) = (struct counter){ must_copy_string(record_string(record, 0)),
						 facts->is_supported, facts->is_time };
	return true;
}

bool counts_add(count_list *counts, const struct record *record)
{
	const struct count_record *added = record_body(record);

	if (!added->counter || added->counter > MAX_COUNTER_NUMBER)
		return false;
	if (added->counter > counts->count)
		array_extend(counts, added->counter - counts->count);

	struct count *count = &counts->items[added->counter - 1];

	count->value += added->value;
	count->enabled_ns += added->enabled_ns;
	count->running_ns += added->running_ns;
	return true;
}

void counters_release(counter_list *counters)
{
	array_for_each(counter, counters)
		free(counter->name);
	array_free(counters);
}

struct estimate counts_estimate(const counter_list *counters, const count_list *counts,
				const struct counter *counter)
{
	size_t index = counter - counters->items;
	struct count count = index < counts->count ? counts->items[index] : (struct count){};

	if (!counter->is_supported || (count.enabled_ns && !count.running_ns))
		return (struct estimate){ .measured = count };
	if (count.running_ns >= count.enabled_ns)
		return (struct estimate){ true, false, count.value, count };

	unsigned __int128 scaled =
		(unsigned __int128)count.value * count.enabled_ns / count.running_ns;

	return (struct estimate){ true, true, scaled < UINT64_MAX ? scaled : UINT64_MAX, count };
}

static struct estimate estimate_by_name(const counter_list *counters, const count_list *counts,
					const char *name)
{
	array_for_each(counter, counters)
		if (strcmp(counter->name, name) == 0)
			return counts_estimate(counters, counts, counter);
	return (struct estimate){};
}

bool counts_ratio(const counter_list *counters, const count_list *counts, const char *dividend,
		  const char *divisor, double *ratio)
{
	struct estimate above = estimate_by_name(counters, counts, dividend);
	struct estimate below = estimate_by_name(counters, counts, divisor);

	if (!above.is_known || !below.value)
		return false;
	*ratio = (double)above.value / below.value;
	return true;
}
