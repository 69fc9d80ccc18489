#include "page/distributions.h"

#include "base/cleanup.h"
#include "page/page.h"

#define MAX_OF_GROUP 8

enum group {
	GROUP_LISTENERS,
	GROUP_PEERS,
	GROUP_CPU,
	GROUP_DISKS,
	GROUP_CALLS,
	GROUP_COUNT,
};

struct sliced {
	uint32_t slice;
	struct histogram histogram;
	uint64_t open;
};

struct distribution {
	enum group group;
	bool is_lower_bound;
	uint64_t total_ns;
	ARRAY(struct sliced) slices;
};

static struct distribution *add(struct table *distributions, enum group group, const char *name,
				uint32_t slice, const struct histogram *histogram, uint64_t open)
{
	cleanup_free char *key = must_format("%c%s", 'a' + group, name);
	struct distribution *distribution =
		table_find_or_add(distributions, key, strlen(key), sizeof(*distribution));

	distribution->group = group;
	distribution->total_ns += histogram->total_ns;
	if (histogram->count || open) {
		struct sliced *sliced = array_add(&distribution->slices);

		*sliced = (struct sliced){ .slice = slice, .open = open };
		histogram_merge(&sliced->histogram, histogram);
	}
	return distribution;
}

static void add_endpoints(struct table *distributions, enum group group,
			  const struct table *endpoints, uint32_t slice)
{
	table_for_each(struct net_endpoint, endpoint, endpoints) {
		cleanup_free char *title = endpoint_title(endpoint);
		struct distribution *added =
			add(distributions, group, title, slice,
			    &endpoint->exchanges[EXCHANGE_ANSWERED], endpoint_open(endpoint));

		added->is_lower_bound |= endpoint_is_lower_bound(endpoint);
		/* One that never answers must not be the one that is left out. */
		added->total_ns += endpoint_oldest_ns(endpoint);
	}
}

void distributions_add(struct table *distributions, const struct traced_target *target,
		       uint32_t slice)
{
	add_endpoints(distributions, GROUP_LISTENERS, &target->net.listeners, slice);
	add_endpoints(distributions, GROUP_PEERS, &target->net.peers, slice);
	add(distributions, GROUP_CPU, "in the run queue", slice, &target->runq.wait, 0);
	add(distributions, GROUP_CPU, "throttled", slice, &target->runq.throttled, 0);
	table_for_each(struct block_summary, io, &target->block.summaries) {
		cleanup_free char *name = must_format("%s %s", io->device, block_op_names[io->op]);

		add(distributions, GROUP_DISKS, name, slice, &io->latency, 0);
	}
	table_for_each(struct syscall_summary, call, &target->syscalls.by_name)
		add(distributions, GROUP_CALLS, call->name, slice, &call->latency, 0);
}

/* The slice, what is open at its end, the total and the largest; then each bucket and its count. */
static json_t *json_sliced(const struct sliced *sliced)
{
	const struct histogram *histogram = &sliced->histogram;
	json_t *array = json_pack("[IIII]", (json_int_t)sliced->slice, (json_int_t)sliced->open,
				  (json_int_t)histogram->total_ns, (json_int_t)histogram->max_ns);

	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		if (!histogram_count_in(histogram, bucket))
			continue;
		json_array_append_new(array, json_integer(bucket));
		json_array_append_new(array, json_integer(histogram_count_in(histogram, bucket)));
	}
	return array;
}

static int compare_distributions(const void *left, const void *right)
{
	const struct distribution *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(table_key(a), table_key(b));
}

static json_t *json_group(const struct table *distributions, enum group group)
{
	static const char *const titles[GROUP_COUNT] = { "Requests", "Peers", "Waits for a CPU",
							 "Disks", "System calls" };
	ARRAY(const struct distribution *) members = {};
	json_t *object = json_object(), *rows = json_add(object, "rows", json_array());

	table_for_each(struct distribution, distribution, distributions)
		if (distribution->group == group && distribution->slices.count)
			*array_add(&members) = distribution;
	array_sort(&members, compare_distributions);
	for (size_t i = 0; i < members.count && i < MAX_OF_GROUP; i++) {
		json_t *row = json_append_object(rows),
		       *slices = json_add(row, "slices", json_array());

		json_add(row, "name",
			 json_printable((const char *)table_key(members.items[i]) + 1));
		json_add(row, "isLowerBound", json_boolean(members.items[i]->is_lower_bound));
		array_for_each(sliced, &members.items[i]->slices)
			json_array_append_new(slices, json_sliced(sliced));
	}
	json_add(object, "title", json_text(titles[group]));
	json_add_number(object, "omitted", members.count - json_array_size(rows));
	array_free(&members);
	return object;
}

json_t *distributions_json(const struct table *distributions)
{
	json_t *array = json_array();

	for (enum group group = 0; group < GROUP_COUNT; group++)
		json_array_append_new(array, json_group(distributions, group));
	return array;
}

void distributions_release(struct table *distributions)
{
	table_for_each(struct distribution, distribution, distributions) {
		array_for_each(sliced, &distribution->slices)
			histogram_release(&sliced->histogram);
		array_free(&distribution->slices);
	}
	table_clear(distributions);
}
