#include "model/exits.h"

#include <string.h>

#include "stream/reader.h"

static void add_bad_close(struct exits *exits, const struct bad_close_record *sample)
{
	exits->bad_closes++;
	if (sample->limit < exits->descriptor_limit)
		return;
	exits->descriptor_limit = sample->limit;
	memcpy(exits->closer, sample->thread.process_comm, sizeof(exits->closer) - 1);
}

bool exits_add(struct exits *exits, const struct record *record)
{
	if (record->type == RECORD_BAD_CLOSE) {
		add_bad_close(exits, record_body(record));
		return true;
	}

	const struct exits_record *more = record_body(record);
	const char *comm = more->thread.process_comm;

	if (more->kind >= EXIT_KIND_COUNT)
		return false;

	struct exited *sum =
		table_find_or_add(&exits->by_comm[more->kind], comm,
				  strnlen(comm, sizeof(more->thread.process_comm)), sizeof(*sum));

	*sum = (struct exited){ table_key(sum), more->thread.pid, sum->count + more->count,
				sum->cpu_ns + more->cpu_ns, sum->life_ns + more->life_ns };
	return true;
}

struct exited exits_total(const struct exits *exits, enum exit_kind kind)
{
	struct exited total = {};
	uint64_t most_ns = 0;

	table_for_each(struct exited, sum, &exits->by_comm[kind]) {
		total.count += sum->count;
		total.cpu_ns += sum->cpu_ns;
		total.life_ns += sum->life_ns;
		if (sum->cpu_ns < most_ns)
			continue;
		most_ns = sum->cpu_ns;
		total.comm = sum->comm;
		total.last_pid = sum->last_pid;
	}
	return total;
}

void exits_clear(struct exits *exits)
{
	for (int kind = 0; kind < EXIT_KIND_COUNT; kind++)
		table_clear(&exits->by_comm[kind]);
	*exits = (struct exits){};
}
