#include "recording/step_records.h"

#include <sys/param.h>

#include "base/cleanup.h"

#define MAX_AMOUNTS 5

struct amount {
	uint16_t at, size;
	bool is_largest;
};

#define SUM(name, field)                                                                       \
	{                                                                                      \
		offsetof(struct name##_record, field), sizeof((struct name##_record){}.field), \
			false                                                                  \
	}
#define LARGEST(name, field)                                                  \
	{                                                                     \
		offsetof(struct name##_record, field), sizeof(uint64_t), true \
	}
#define HISTOGRAM(name) SUM(name, total_ns), LARGEST(name, max_ns), SUM(name, counts)

/* The types that come many times in an interval. Records that differ in any other field stay apart.
 */
static const struct amount amounts[RECORD_TYPE_END][MAX_AMOUNTS] = {
	[RECORD_CALLS] = { HISTOGRAM(calls) },
	[RECORD_TIME] = { HISTOGRAM(time) },
	[RECORD_EXCHANGES] = { HISTOGRAM(exchanges) },
	[RECORD_BLOCK_IO] = { HISTOGRAM(block_io), SUM(block_io, bytes) },
	[RECORD_BEHIND_OWN] = { SUM(behind_own, total_ns) },
	[RECORD_WAIT] = { SUM(wait, total_ns), SUM(wait, ended) },
	[RECORD_WAKE] = { SUM(link, total_ns), SUM(link, count), SUM(link, held_ns),
			  SUM(link, handoffs) },
	[RECORD_NET_TOTALS] = { SUM(net_totals, totals), SUM(net_totals, late_ns) },
	[RECORD_LIMIT] = { SUM(limit, periods), SUM(limit, hits), SUM(limit, reread_bytes) },
};

/* Two records that are alike may each count something that is not among the amounts. */
static bool can_be_summed(const struct record *record)
{
	const struct calls_record *calls = record_body(record);
	const struct block_io_record *io = record_body(record);
	const struct wait_record *wait = record_body(record);
	const struct link_record *link = record_body(record);

	if (record->type >= RECORD_TYPE_END || !amounts[record->type]->size ||
	    record_own_size(record) != record_traits_of(record->type)->body_size)
		return false;
	return !(record->type == RECORD_CALLS && calls->denied) &&
	       !(record->type == RECORD_BLOCK_IO && (io->errors || io->throttled)) &&
	       !(record->type == RECORD_WAIT && wait->open) &&
	       !(record->type == RECORD_WAKE && link->meanwhile_ns);
}

static void add_amount(char *sum, const char *added, const struct amount *amount)
{
	if (amount->size == sizeof(uint32_t)) {
		*(uint32_t *)(sum + amount->at) += *(const uint32_t *)(added + amount->at);
		return;
	}

	uint64_t *to = (uint64_t *)(sum + amount->at);
	const uint64_t *from = (const uint64_t *)(added + amount->at);

	for (size_t i = 0; i < amount->size / sizeof(*to); i++)
		to[i] = amount->is_largest ? MAX(to[i], from[i]) : to[i] + from[i];
}

static void add_sum(struct step_records *step, const struct record *record)
{
	const struct amount *own = amounts[record->type];
	cleanup_free struct record *key = must_copy(record, record->size);

	key->time_ns = 0;
	if (record_has_thread(key) && !step->keeps_times)
		((struct record_thread *)(key + 1))->named_ns = 0;
	for (size_t i = 0; i < MAX_AMOUNTS; i++)
		memset((char *)(key + 1) + own[i].at, 0, own[i].size);

	size_t *at = table_find(&step->sums, key, key->size);

	if (!at) {
		*(size_t *)table_add(&step->sums, key, key->size, sizeof(*at)) = step->events.count;
		format_add_record(&step->events, record);
		return;
	}
	for (size_t i = 0; i < MAX_AMOUNTS; i++)
		add_amount(step->events.items + *at + sizeof(*record), record_body(record),
			   &own[i]);
}

/* When a sum was sent says nothing, and the digits of such times would be most of a small file. */
static void drop_times(struct step_records *step)
{
	records_for_each(record, &step->events)
	{
		if (record->type >= RECORD_TYPE_END ||
		    (!amounts[record->type]->size && record->type != RECORD_SAMPLE))
			continue;
		record->time_ns = step->to_ns;
		if (record_has_thread(record))
			((struct record_thread *)(record + 1))->named_ns = 0;
	}
}

bool step_records_add(struct step_records *step, const struct record *record)
{
	if (record->type == RECORD_INTERVAL) {
		step->to_ns = record->time_ns;
		step->is_last = ((const struct interval_record *)record_body(record))->is_last;
		table_clear(&step->sums);
		if (!step->keeps_times)
			drop_times(step);
	} else if (record_role(record) == ROLE_DEFINITION || record_role(record) == ROLE_SIGNAL) {
		format_add_record(&step->definitions, record);
	} else if (can_be_summed(record)) {
		add_sum(step, record);
	} else {
		format_add_record(&step->events, record);
	}
	return record->type == RECORD_INTERVAL;
}

void step_records_next(struct step_records *step)
{
	array_free(&step->definitions);
	array_free(&step->events);
	table_clear(&step->sums);
	step->from_ns = step->to_ns;
}
