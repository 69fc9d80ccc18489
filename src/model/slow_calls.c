#include "model/slow_calls.h"

#include <sys/param.h>

#include "stream/reader.h"

void slow_calls_add(struct slow_calls *slow, const struct record *record)
{
	if (slow->calls.count == 2 * (size_t)MAX_SLOW_CALLS)
		slow_calls_finish(slow);

	struct slow_call *call = array_add(&slow->calls);

	call->facts = *(const struct slow_call_record *)record_body(record);
	call->facts.name[sizeof(call->facts.name) - 1] = '\0';
	call->facts.error[sizeof(call->facts.error) - 1] = '\0';
	call->end_ns = record->time_ns;
	call->stack = profile_add_sample(&slow->stacks, record);
}

static int compare_calls(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return compare_numbers(b->facts.duration_ns, a->facts.duration_ns)
		       ?: compare_numbers(a->end_ns, b->end_ns);
}

void slow_calls_finish(struct slow_calls *slow)
{
	array_sort(&slow->calls, compare_calls);
	slow->calls.count = MIN(slow->calls.count, MAX_SLOW_CALLS);
}

void slow_calls_clear(struct slow_calls *slow)
{
	array_free(&slow->calls);
	profile_clear(&slow->stacks);
}
