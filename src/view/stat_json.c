#include "view/json.h"

static void add_counters(json_t *object, const counter_list *counters, const count_list *counts)
{
	json_t *values = json_add(object, "counters", json_object());
	json_t *partial = json_add(object, "multiplexed", json_object());
	double ipc;

	array_for_each(counter, counters) {
		struct estimate estimate = counts_estimate(counters, counts, counter);
		const struct count *measured = &estimate.measured;

		if (estimate.is_known)
			json_add_number(values, counter->name, estimate.value);
		else
			json_add(values, counter->name, json_null());
		if (measured->running_ns < measured->enabled_ns) {
			json_t *facts = json_object();

			json_add_number(facts, "counted", measured->value);
			json_add_number(facts, "enabled_ns", measured->enabled_ns);
			json_add_number(facts, "running_ns", measured->running_ns);
			json_add(partial, counter->name, facts);
		}
	}
	json_add(object, "ipc",
		 counts_ratio(counters, counts, "instructions", "cycles", &ipc) ? json_real(ipc)
										: json_null());
}

void view_stat_json(const struct trace *trace, const struct output *output)
{
	struct json_writer writer = json_begin_result(trace, output);

	trace_for_each_target(target, trace) {
		json_t *object = json_target(trace, target, !target->counts.count);

		add_counters(object, &trace->counters, &target->counts);
		json_write(&writer, object);
	}
	json_end_result(&writer, NULL);
}
