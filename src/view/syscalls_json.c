#include "base/cleanup.h"
#include "view/stack_json.h"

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

static json_t *json_slow_calls(const struct trace *trace, const struct slow_calls *slow)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	json_t *array = json_array();

	array_for_each(call, &slow->calls) {
		json_t *object = json_append_object(array);

		json_add(object, "name", json_text(call->facts.name));
		json_add_number(object, "duration_ns", call->facts.duration_ns);
		json_add_number(object, "end_ns", call->end_ns);
		json_add(object, "errno", json_text(*call->facts.error ? call->facts.error : NULL));
		json_add_pids(object, &call->facts.sample.thread);
		json_add_stack(object, &frames, call->stack);
	}
	return array;
}

static json_t *json_waiting(const waiting_calls *calls)
{
	json_t *array = json_array();

	array_for_each(call, calls) {
		json_t *object = json_append_object(array);

		json_add(object, "name", json_text(call->name));
		json_add(object, "comm", json_text(call->thread.comm));
		json_add_pids(object, &call->thread);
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
		json_add(object, "slow_calls", json_slow_calls(trace, &target->slow_calls));
		json_add_number(object, "slow_calls_omitted",
				slow_calls_omitted(&target->slow_calls));
	}
	json_print_line(result, output);
}
