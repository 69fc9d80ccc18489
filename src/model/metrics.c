#include "model/metrics.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "model/table_copy.h"

/*
 * A program's start makes dozens of calls that it never makes again, and they must not take the
 * places. So a call that is neither frequent nor slow has to come back, and gets one of the first
 * half.
 */
#define FREQUENT_CALLS 100
#define SLOW_CALLS_NS (10 * NS_PER_MS)
#define MAX_SEEN_CALLS 512

static size_t count_named(const struct table *table)
{
	return table_count(table) - (table_find(table, OTHER_METRIC, strlen(OTHER_METRIC)) != NULL);
}

/* One that has been idle for as long as an ended container stays has had its last scrape too. */
static bool make_room_for_call(const struct metrics *metrics, struct target_metrics *target,
			       uint64_t places, uint64_t now_ns)
{
	table_for_each(struct call_metric, call, &target->calls)
		if (count_named(&target->calls) >= places &&
		    call->used_ns + metrics->linger_ns < now_ns &&
		    strcmp(table_key(call), OTHER_METRIC) != 0)
			table_remove(&target->calls, call);
	return count_named(&target->calls) < places;
}

static const char *series_of_call(const struct metrics *metrics, struct target_metrics *target,
				  const struct syscall_summary *call, uint64_t now_ns)
{
	size_t length = strlen(call->name);
	bool matters = metrics->admits_every_call || call->latency.count >= FREQUENT_CALLS ||
		       call->latency.total_ns >= SLOW_CALLS_NS;

	if (table_find(&target->calls, call->name, length) ||
	    ((matters || table_find(&target->seen_calls, call->name, length)) &&
	     make_room_for_call(metrics, target,
				matters ? metrics->max_calls : (metrics->max_calls + 1) / 2,
				now_ns)))
		return call->name;
	if (table_count(&target->seen_calls) < MAX_SEEN_CALLS)
		table_find_or_add(&target->seen_calls, call->name, length, 0);
	return OTHER_METRIC;
}

static void add_calls(const struct metrics *metrics, struct target_metrics *target,
		      const struct syscalls *syscalls, uint64_t now_ns)
{
	syscall_list calls = syscalls_sorted(syscalls);

	array_for_each(call, &calls) {
		const char *name = series_of_call(metrics, target, *call, now_ns);
		struct call_metric *metric =
			table_find_or_add(&target->calls, name, strlen(name), sizeof(*metric));

		metric_histogram_add(&metric->latency, &(*call)->latency);
		metric->errors += tally_total(&(*call)->errors);
		metric->used_ns = now_ns;
	}
	array_free(&calls);
}

static void add_io(struct target_metrics *target, const struct block_summary *io)
{
	const char *name = table_find(&target->devices, io->device, strlen(io->device)) ||
					   count_named(&target->devices) < MAX_METRIC_DEVICES
				   ? io->device
				   : OTHER_METRIC;
	struct device_metric *device =
		table_find_or_add(&target->devices, name, strlen(name), sizeof(*device));
	struct io_metric *metric = &device->ops[io->op];

	metric_histogram_add(&metric->latency, &io->latency);
	metric->bytes += io->bytes;
	metric->errors += io->errors;
	metric->throttled += io->throttled;
}

static void add_target(struct metrics *metrics, const struct trace *trace,
		       const struct traced_target *traced)
{
	uint64_t now_ns = trace->to_ns;
	cleanup_free char *key =
		must_format("%s\n%s\n%s", traced->strings[TARGET_ID], traced->strings[TARGET_NAME],
			    traced->strings[TARGET_POD]);
	struct target_metrics *target = table_find(&metrics->targets, key, strlen(key));

	if (!target && traced->has_been_shown_ended && !traced->has_records)
		return;
	if (!target) {
		target = table_add(&metrics->targets, key, strlen(key), sizeof(*target));
		for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
			target->strings[i] = must_copy_string(traced->strings[i]);
	}
	if (!target->has_ended || traced->state != TARGET_ENDED) {
		target->running_ns = now_ns;
		target->lacks_writeback = target_advice(traced, ADVICE_NO_WRITEBACK);
	}
	target->has_ended = traced->state == TARGET_ENDED;
	if (metrics->add_why)
		metrics->add_why(&target->why, trace, traced);
	add_calls(metrics, target, &traced->syscalls, now_ns);
	metric_histogram_add(&target->queued, &traced->runq.wait);
	metric_histogram_add(&target->throttled, &traced->runq.throttled);
	table_for_each(struct block_summary, io, &traced->block.summaries)
		add_io(target, io);
	net_metrics_add(
		&target->net, &traced->net,
		&(struct series_bounds){ metrics->max_endpoints, metrics->linger_ns, now_ns });
}

static void remove_target(struct metrics *metrics, struct target_metrics *target)
{
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		free(target->strings[i]);
	table_clear(&target->calls);
	table_clear(&target->seen_calls);
	table_clear(&target->devices);
	net_metrics_release(&target->net);
	table_remove(&metrics->targets, target);
}

void metrics_add_interval(struct metrics *metrics, const struct trace *trace)
{
	trace_for_each_target(traced, trace)
		add_target(metrics, trace, traced);
	table_for_each(uint64_t, count, &trace->lost)
		tally_add(&metrics->lost, table_key(count), *count);
	/* An ended one stays for a last scrape, unless its place is needed. So does a restart's old
	 * id. */
	table_for_each(struct target_metrics, target, &metrics->targets) {
		target->has_ended |= target->running_ns < trace->to_ns;
		if (target->has_ended)
			net_metrics_reset_open(&target->net);
		if (target->has_ended && (target->running_ns + metrics->linger_ns < trace->to_ns ||
					  table_count(&metrics->targets) > metrics->max_targets))
			remove_target(metrics, target);
	}
	metrics->updated_realtime_ns = trace->start.realtime_ns + trace->to_ns;
}

struct metrics metrics_copy(const struct metrics *metrics)
{
	struct metrics copy = *metrics;

	copy.lost = table_copy(&metrics->lost, sizeof(uint64_t));
	copy.targets = table_copy(&metrics->targets, sizeof(struct target_metrics));
	table_for_each(struct target_metrics, target, &copy.targets) {
		for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
			target->strings[i] = must_copy_string(target->strings[i]);
		target->calls = table_copy(&target->calls, sizeof(struct call_metric));
		target->devices = table_copy(&target->devices, sizeof(struct device_metric));
		target->net = net_metrics_copy(&target->net);
		target->seen_calls = (struct table){};
	}
	return copy;
}

void metrics_release(struct metrics *metrics)
{
	table_for_each(struct target_metrics, target, &metrics->targets)
		remove_target(metrics, target);
	table_clear(&metrics->lost);
}
