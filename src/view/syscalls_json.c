#include "view/json.h"

static json_t *json_calls(const struct syscalls *syscalls)
{
	syscall_list calls = syscalls_sorted(syscalls);
	json_t *array = json_array();

	array_for_each(call, &calls) {
		json_t *object = json_append_object(array);

		json_add(object, "name", json_text((*call)->name));
		json_add_number(object, "errors", tally_total(&(*call)->errors));
		json_add(object, "errnos", json_tally(&(*call)->errors));
		json_add_number(object, "denied", (*call)->denied);
		json_add_histogram(object, &(*call)->latency);
	}
	array_free(&calls);
	return array;
}

static json_t *json_waiting(const waiting_calls *calls)
{
	json_t *array = json_array();

	array_for_each(call, calls) {
		json_t *object = json_append_object(array);

		json_add(object, "name", json_text(call->name));
		json_add(object, "comm", json_text(call->thread.comm));
		json_add_number(object, "pid", call->thread.pid);
		json_add_number(object, "tid", call->thread.tid);
		json_add_number(object, "container_pid", call->thread.container_pid);
		json_add_number(object, "age_ns", call->age_ns);
		json_add(object, "before_trace", json_boolean(call->before_trace));
	}
	return array;
}

void view_syscalls_json(const struct trace *trace, const struct output *output)
{
	json_t *result = json_result(trace, output);

	array_for_each(target, &trace->targets) {
		json_t *object = json_add_target(result, trace, target, !target->syscalls.count);

		json_add(object, "syscalls", json_calls(&target->syscalls));
		json_add(object, "in_flight", json_waiting(&target->syscalls.in_flight));
		json_add(object, "began_earlier", json_waiting(&target->syscalls.began_earlier));
		json_add(object, "slow_calls", json_array());
	}
	json_print_line(result, output);
}
