#include "model/runq.h"

#include "base/cleanup.h"
#include "stream/reader.h"

static void add_container(struct runq *runq, const struct record *record, uint64_t total_ns)
{
	const char *name = record_string(record, 0), *pod = record_string(record, 1);
	cleanup_free char *key = must_format("%s%c%s", name, '\0', pod);

	*(uint64_t *)table_find_or_add(&runq->containers, key, strlen(name) + 1 + strlen(pod),
				       sizeof(total_ns)) += total_ns;
}

bool runq_add(struct runq *runq, const struct record *record)
{
	const struct time_record *time = record_body(record);

	if (time->kind >= TIME_KIND_COUNT)
		return false;
	runq->total_ns[time->kind] += time->total_ns;
	if (time->kind == TIME_WAIT || time->kind == TIME_THROTTLED) {
		histogram_add_band(time->kind == TIME_WAIT ? &runq->wait : &runq->throttled,
				   time->first_bucket, time->counts, time->total_ns, time->max_ns);
	} else if (time->kind == TIME_THREAD) {
		runq->threads += time->counts[0];
	} else if (time->kind == TIME_BEHIND_CONTAINER) {
		add_container(runq, record, time->total_ns);
	} else if (time->kind == TIME_BEHIND_HOST) {
		tally_add(&runq->host_cgroups, record_string(record, 0), time->total_ns);
	}
	return true;
}

void runq_clear(struct runq *runq)
{
	histogram_release(&runq->wait);
	histogram_release(&runq->throttled);
	table_clear(&runq->containers);
	table_clear(&runq->host_cgroups);
	*runq = (struct runq){};
}

static uint64_t less(uint64_t from, uint64_t taken)
{
	return from > taken ? from - taken : 0;
}

uint64_t runq_waiting_ns(const struct runq *runq)
{
	return less(runq->total_ns[TIME_WAIT] + runq->total_ns[TIME_WAIT_SO_FAR],
		    runq->total_ns[TIME_WAIT_SO_FAR_ENDED]);
}

static int compare_delayers(const void *left, const void *right)
{
	const struct delayer *a = left, *b = right;

	return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

delayer_list runq_delayers(const struct runq *runq)
{
	tally_list host_cgroups = tally_sorted(&runq->host_cgroups);
	uint64_t rest_ns = less(runq_waiting_ns(runq), runq->behind_own_ns);
	delayer_list list = {};

	for (int kind = TIME_BEHIND_IDLE; kind < TIME_KIND_COUNT; kind++)
		rest_ns = less(rest_ns, runq->total_ns[kind]);

	const struct delayer fixed[] = {
		{ DELAYER_OWN, "own threads", "",
		  runq->measures_own ? runq->behind_own_ns : rest_ns },
		{ DELAYER_IDLE, "idle CPU", "", runq->total_ns[TIME_BEHIND_IDLE] },
		{ DELAYER_HOST, "host", host_cgroups.count ? host_cgroups.items->name : "",
		  runq->total_ns[TIME_BEHIND_HOST] },
		{ DELAYER_UNKNOWN, "unknown", "", runq->total_ns[TIME_BEHIND_UNKNOWN] },
		{ DELAYER_LOST, "not counted", "", runq->measures_own ? rest_ns : 0 },
	};

	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		if (fixed[i].total_ns)
			*array_add(&list) = fixed[i];
	table_for_each(uint64_t, total_ns, &runq->containers) {
		const char *name = table_key(total_ns);

		*array_add(&list) = (struct delayer){ DELAYER_CONTAINER, name,
						      name + strlen(name) + 1, *total_ns };
	}
	array_free(&host_cgroups);
	array_sort(&list, compare_delayers);
	return list;
}
