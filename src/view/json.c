#include "view/json.h"

#include <inttypes.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

json_t *json_text(const char *bytes)
{
	cleanup_free char *text = bytes ? text_as_utf8(bytes) : NULL;

	return text ? json_string(text) : json_null();
}

json_t *json_tally(const struct table *tally)
{
	json_t *object = json_object();

	table_for_each(uint64_t, count, tally) {
		cleanup_free char *name = text_as_utf8(table_key(count));

		json_add_number(object, name, *count);
	}
	return object;
}

void json_add_histogram(json_t *object, const struct histogram *histogram)
{
	json_add_number(object, "count", histogram->count);
	json_add_number(object, "total_ns", histogram->total_ns);
	json_add_number(object, "max_ns", histogram->max_ns);
	json_add_number(object, "p50_ns", histogram_percentile(histogram, 50));
	json_add_number(object, "p90_ns", histogram_percentile(histogram, 90));
	json_add_number(object, "p99_ns", histogram_percentile(histogram, 99));

	json_t *buckets = json_add(object, "buckets", json_array());

	for (unsigned int i = 0; i < BUCKET_COUNT; i++) {
		if (!histogram_count_in(histogram, i))
			continue;

		json_t *bucket = json_append_object(buckets);

		json_add_number(bucket, "lo_ns", bucket_low(i));
		json_add_number(bucket, "hi_ns", bucket_high(i));
		json_add_number(bucket, "count", histogram_count_in(histogram, i));
	}
}

json_t *json_time(uint64_t realtime_ns)
{
	time_t seconds = realtime_ns / NS_PER_SECOND;
	char date[32];

	strftime(date, sizeof(date), "%FT%T", gmtime(&seconds));
	return json_sprintf("%s.%06" PRIu64 "Z", date, realtime_ns % NS_PER_SECOND / NS_PER_US);
}

static json_t *json_filters(const struct filters *filters, uint32_t probes)
{
	json_t *array = filters->are_known ? json_array() : json_null();

	array_for_each(filter, &filters->given) {
		if (!filter_narrows(filter, probes))
			continue;

		json_t *object = json_append_object(array);

		json_add(object, "option", json_text(filter->option));
		json_add(object, "value", json_text(*filter->value ? filter->value : NULL));
	}
	return array;
}

static json_t *json_gaps(const struct trace *trace)
{
	json_t *array = json_array();

	array_for_each(gap, &trace->gaps)
		if (trace_shows_gap(trace, gap))
			json_add_range(json_append_object(array), trace_gap_range(trace, gap));
	return array;
}

void json_add_range(json_t *object, struct time_range range)
{
	json_add(object, "start", json_time(range.from_ns));
	json_add_number(object, "duration_ns", range.to_ns - range.from_ns);
}

void json_add_interval(json_t *object, const struct trace *trace, uint32_t probes)
{
	json_add(object, "start", json_time(trace_range(trace).from_ns));
	json_add_number(object, "duration_ns", trace->to_ns - trace->from_ns);
	json_add(object, "lost", json_tally(&trace->lost));
	json_add(object, "filters", json_filters(&trace->filters, probes));
	json_add(object, "gaps", json_gaps(trace));
}

struct json_writer json_begin_result(const struct trace *trace, const struct output *output)
{
	struct json_writer writer = { .file = output->file };
	json_t *result = json_object();

	json_add_number(result, "schema", JSON_SCHEMA);
	json_add(result, "command", json_text(output->command));
	json_add_interval(result, trace, output->probes);
	json_open_object(&writer, result);
	json_open_array(&writer, "targets");
	return writer;
}

void json_end_result(struct json_writer *writer, json_t *last_members)
{
	json_close_array(writer);
	json_close_object(writer, last_members);
	fputc('\n', writer->file);
}

static json_t *json_namespaces(const struct namespace_id *namespaces)
{
	json_t *object = json_object();

	for (int kind = 0; kind < NAMESPACE_COUNT; kind++) {
		if (!namespaces[kind].ino)
			continue;

		json_t *id = json_add(object, namespace_names[kind], json_object());

		json_add_number(id, "dev", namespaces[kind].dev);
		json_add_number(id, "ino", namespaces[kind].ino);
	}
	return object;
}

json_t *json_address(const struct net_endpoint *endpoint)
{
	json_t *object = json_object();

	json_add(object, "protocol", json_text(protocol_names[endpoint->id.protocol]));
	json_add(object, "address", json_text(endpoint->address));
	json_add(object, "port", endpoint->id.port ? json_integer(endpoint->id.port) : json_null());
	return object;
}

void json_add_pids(json_t *object, const struct record_thread *thread)
{
	json_add_number(object, "pid", thread->pid);
	if (thread->tid)
		json_add_number(object, "tid", thread->tid);
	json_add_number(object, "container_pid", thread->container_pid);
}

static json_t *json_moves(const struct traced_target *target)
{
	static const char *const kinds[MOVE_KIND_COUNT] = {
		[MOVE_ENTERED] = "entered", [MOVE_LEFT] = "left", [MOVE_NAMESPACES] = "namespaces"
	};
	json_t *array = json_array();

	array_for_each(move, &target->moves) {
		json_t *object = json_append_object(array);

		json_add(object, "change", json_text(kinds[move->facts.kind]));
		json_add_number(object, "time_ns", move->time_ns);
		json_add(object, "comm", json_text(move->facts.thread.comm));
		json_add_pids(object, &move->facts.thread);

		json_t *inodes = json_add(object, "inodes", json_object());

		for (int kind = 0; kind < NAMESPACE_COUNT; kind++)
			json_add_number(inodes, namespace_names[kind],
					move->facts.namespaces[kind]);
	}
	return array;
}

json_t *json_target(const struct trace *trace, const struct traced_target *target, bool is_empty)
{
	static const char *const keys[TARGET_STRING_COUNT] = {
		[TARGET_ID] = "id",   [TARGET_NAME] = "name",	[TARGET_RUNTIME] = "runtime",
		[TARGET_POD] = "pod", [TARGET_IMAGE] = "image", [TARGET_CGROUP] = "cgroup",
	};
	json_t *object = json_object();

	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		json_add(object, keys[i],
			 json_text(*target->strings[i] ? target->strings[i] : NULL));
	json_add_number(object, "cgroup_id", target->facts.cgroup_id);
	json_add(object, "namespaces", json_namespaces(target->facts.namespaces));
	json_add(object, "state", json_text(target_state_name(target->state)));
	json_add_number(object, "restarts", target->restarts);
	json_add(object, "moves", json_moves(target));
	json_add_number(object, "moves_omitted", target->moves_omitted);
	if (target->container) {
		json_add(object, "container", json_text(target->container));
		json_add(object, "comm", json_text(target->task.comm));
		json_add_pids(object, &target->task);
		if (target->command_line)
			json_add(object, "command_line", json_text(target->command_line));
	}
	if (is_empty)
		json_add(object, "empty", json_text(trace_why_empty(trace, target)));

	json_t *advice = json_add(object, "advice", json_array());

	table_for_each(uint64_t, sentence, &target->advice)
		json_array_append_new(advice, json_text(table_key(sentence)));
	return object;
}

void json_print_line(json_t *object, const struct output *output)
{
	json_write(&(struct json_writer){ .file = output->file }, object);
	fputc('\n', output->file);
}
