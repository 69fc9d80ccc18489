#include "base/cleanup.h"
#include "view/stack_json.h"

static void write_stacks(struct json_writer *writer, struct json_frames *frames,
			 const struct profile *profile)
{
	stack_list stacks = profile_sorted(profile);

	json_open_array(writer, "stacks");
	array_for_each(stack, &stacks) {
		json_t *object = json_object();

		json_add_number(object, "count", (*stack)->count);
		json_add_stack(object, frames, *stack);
		json_write(writer, object);
	}
	json_close_array(writer);
	array_free(&stacks);
}

void view_profile_json(const struct trace *trace, const struct output *output)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	struct json_writer writer = json_begin_result(trace, output);
	json_t *result = json_object();

	json_add_number(result, "frequency_hz", trace->start.sample_hz);
	json_add_number(result, "taken", trace->samples_taken);
	trace_for_each_target(target, trace) {
		json_t *object = json_target(trace, target, !target->profile.samples);

		json_add_number(object, "samples", target->profile.samples);
		json_add_number(object, "copied", target->profile.copied);
		json_add(object, "truncated", json_truncated(&target->profile));
		json_open_object(&writer, object);
		write_stacks(&writer, &frames, &target->profile);
		json_close_object(&writer, NULL);
	}
	json_end_result(&writer, result);
}
