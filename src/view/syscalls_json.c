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

static void write_slow_calls(struct json_writer *writer, const struct trace *trace,
			     const struct slow_calls *slow)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };

	json_open_array(writer, "slow_calls");
	array_for_each(call, &slow->calls) {
		json_t *object = json_object();

		json_add(object, "name", json_text(call->facts.name));
		json_add_number(object, "duration_ns", call->facts.duration_ns);
		json_add_number(object, "end_ns", call->end_ns);
		json_add(object, "errno", json_text(*call->facts.error ? call->facts.error : NULL));
		json_add_pids(object, &call->facts.sample.thread);
		json_add_stack(object, &frames, call->stack);
		json_write(writer, object);
	}
	json_close_array(writer);
}

static void write_waiting(struct json_writer *writer, const char *key, const waiting_calls *calls)
{
	json_open_array(writer, key);
	array_for_each(call, calls) {
		json_t *object = json_object();

		json_add(object, "name", json_text(call->name));
		json_add(object, "comm", json_text(call->thread.comm));
		json_add_pids(object, &call->thread);
		json_add_number(object, "age_ns", call->age_ns);
		json_add(object, "before_trace", json_boolean(call->before_trace));
		json_write(writer, object);
	}
	json_close_array(writer);
}

void view_syscalls_json(const struct trace *trace, const struct output *output)
{
	struct json_writer writer = json_begin_result(trace, output);

	trace_for_each_target(target, trace) {
		json_t *object = json_target(trace, target, !target->syscalls.count);
		json_t *last = json_object();

		json_add(object, "syscalls", json_calls(&target->syscalls));
		json_open_object(&writer, object);
		write_waiting(&writer, "in_flight", &target->syscalls.in_flight);
		write_waiting(&writer, "began_earlier", &target->syscalls.began_earlier);
		write_slow_calls(&writer, trace, &target->slow_calls);
		json_add_number(last, "slow_calls_omitted",
				slow_calls_omitted(&target->slow_calls));
		json_close_object(&writer, last);
	}
	json_end_result(&writer, NULL);
}
