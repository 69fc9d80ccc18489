#include "model/block.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "stream/reader.h"

const char *const block_op_names[BLOCK_OP_COUNT] = {
	[BLOCK_READ] = "read",
	[BLOCK_WRITE] = "write",
	[BLOCK_FLUSH] = "flush",
	[BLOCK_DISCARD] = "discard",
};

/* The key is one digit for the operation, then the device's name. */
static void *entry_for(struct table *table, const struct record *record, enum block_op op,
		       size_t size)
{
	cleanup_free char *key = must_format("%d%s", op, record_string(record, 0));

	return table_find_or_add(table, key, strlen(key), size);
}

static const char *device_of(const void *entry)
{
	return (const char *)table_key(entry) + 1;
}

bool block_add_io(struct block *block, const struct record *record)
{
	const struct block_io_record *io = record_body(record);

	if (io->op >= BLOCK_OP_COUNT)
		return false;

	struct block_summary *summary =
		entry_for(&block->summaries, record, io->op, sizeof(*summary));

	summary->device = device_of(summary);
	summary->op = io->op;
	summary->bytes += io->bytes;
	summary->errors += io->errors;
	summary->throttled += io->throttled;
	block->bytes += io->bytes;
	block->throttled += io->throttled;
	block->count += histogram_add_band(&summary->latency, io->first_bucket, io->counts,
					   io->total_ns, io->max_ns);
	return true;
}

bool block_add_open_request(struct block *block, const struct record *record)
{
	const struct open_request_record *open = record_body(record);

	if (open->op >= BLOCK_OP_COUNT)
		return false;

	struct block_backlog *backlog =
		entry_for(&block->backlogs, record, open->op, sizeof(*backlog));

	backlog->device = device_of(backlog);
	backlog->op = open->op;
	backlog->count++;
	backlog->bytes += open->bytes;
	backlog->oldest_ns = MAX(backlog->oldest_ns, open->age_ns);
	return true;
}

void block_clear(struct block *block)
{
	table_for_each(struct block_summary, summary, &block->summaries)
		histogram_release(&summary->latency);
	table_clear(&block->summaries);
	table_clear(&block->backlogs);
	*block = (struct block){};
}

static int compare_summaries(const void *left, const void *right)
{
	const struct block_summary *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->latency.total_ns, a->latency.total_ns)
		       ?: strcmp(table_key(a), table_key(b));
}

block_list block_sorted(const struct block *block)
{
	block_list list = {};

	table_for_each(struct block_summary, summary, &block->summaries)
		*array_add(&list) = summary;
	array_sort(&list, compare_summaries);
	return list;
}

const struct block_summary *block_busiest(const struct block *block)
{
	block_list list = block_sorted(block);
	const struct block_summary *busiest = list.count ? list.items[0] : NULL;

	array_free(&list);
	return busiest;
}
