#include "base/cleanup.h"
#include "view/stack_json.h"

static json_t *json_stacks(struct json_frames *frames, const struct profile *profile)
{
	stack_list stacks = profile_sorted(profile);
	json_t *array = json_array();

	array_for_each(stack, &stacks) {
		json_t *object = json_append_object(array);

		json_add_number(object, "count", (*stack)->count);
		json_add_stack(object, frames, *stack);
	}
	array_free(&stacks);
	return array;
}

void view_profile_json(const struct trace *trace, const struct output *output)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	json_t *result = json_result(trace, output);

	json_add_number(result, "frequency_hz", trace->start.sample_hz);
	json_add_number(result, "taken", trace->samples_taken);
	array_for_each(target, &trace->targets) {
		json_t *object = json_add_target(result, trace, target, !target->profile.samples);

		json_add_number(object, "samples", target->profile.samples);
		json_add_number(object, "copied", target->profile.copied);
		json_add(object, "truncated", json_truncated(&target->profile));
		json_add(object, "stacks", json_stacks(&frames, &target->profile));
	}
	json_print_line(result, output);
}
