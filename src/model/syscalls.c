#include "model/syscalls.h"

#include "stream/reader.h"

void syscalls_add_calls(struct syscalls *syscalls, const struct record *record)
{
	const struct calls_record *calls = record_body(record);
	const char *name = record_string(record, 0), *error = record_string(record, 1);
	struct syscall_summary *summary =
		table_find_or_add(&syscalls->by_name, name, strlen(name), sizeof(*summary));
	uint64_t added = histogram_add_band(&summary->latency, calls->first_bucket, calls->counts,
					    calls->total_ns, calls->max_ns);

	summary->name = table_key(summary);
	syscalls->count += added;
	if (calls->denied)
		summary->denied += added;
	if (*error)
		tally_add(&summary->errors, error, added);
}

void syscalls_add_open_call(struct syscalls *syscalls, const struct record *record)
{
	const struct open_call_record *open = record_body(record);
	waiting_calls *list = open->has_returned ? &syscalls->began_earlier : &syscalls->in_flight;
	struct waiting_call *call = array_add(list);

	*call = (struct waiting_call){ must_copy_string(record_string(record, 0)), open->thread,
				       open->age_ns, open->before_trace };
	call->thread.comm[sizeof(call->thread.comm) - 1] = '\0';
}

static int compare_waiting(const void *left, const void *right)
{
	const struct waiting_call *a = left, *b = right;

	return compare_numbers(b->age_ns, a->age_ns)
		       ?: compare_numbers(a->thread.tid, b->thread.tid);
}

void syscalls_finish(struct syscalls *syscalls)
{
	array_sort(&syscalls->in_flight, compare_waiting);
	array_sort(&syscalls->began_earlier, compare_waiting);
}

static void clear_waiting(waiting_calls *calls)
{
	array_for_each(call, calls)
		free(call->name);
	array_free(calls);
}

void syscalls_clear(struct syscalls *syscalls)
{
	table_for_each(struct syscall_summary, summary, &syscalls->by_name) {
		table_clear(&summary->errors);
		histogram_release(&summary->latency);
	}
	table_clear(&syscalls->by_name);
	clear_waiting(&syscalls->in_flight);
	clear_waiting(&syscalls->began_earlier);
	syscalls->count = 0;
}

static int compare_summaries(const void *left, const void *right)
{
	const struct syscall_summary *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->latency.total_ns, a->latency.total_ns)
		       ?: strcmp(a->name, b->name);
}

syscall_list syscalls_sorted(const struct syscalls *syscalls)
{
	syscall_list list = {};

	table_for_each(struct syscall_summary, summary, &syscalls->by_name)
		*array_add(&list) = summary;
	array_sort(&list, compare_summaries);
	return list;
}
