#include "base/cleanup.h"
#include "view/json.h"

static json_t *json_frame(const struct code *code, const struct frame *frame)
{
	static const char *const kinds[] = {
		[FRAME_USER] = "user", [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit"
	};
	const struct code_source *file = code_file_of(code, frame);
	json_t *object = json_object();

	json_add(object, "name", json_text(frame->name));
	json_add(object, "file", json_text(file ? file->path : NULL));
	json_add_number(object, "offset", frame->offset);
	json_add(object, "build_id", json_text(file ? file->build_id : NULL));
	json_add(object, "kind", json_text(kinds[frame->kind]));
	return object;
}

/* `made` shares one object among all uses of a frame. */
static json_t *json_stacks(const struct code *code, const struct profile *profile,
			   struct table *made)
{
	stack_list stacks = profile_sorted(profile);
	json_t *array = json_array();

	array_for_each(item, &stacks) {
		const struct stack_count *stack = *item;
		json_t *object = json_append_object(array);

		json_add(object, "comm", json_text(stack->comm));
		json_add_number(object, "count", stack->count);
		json_add(object, "complete", json_boolean(stack->complete));

		json_t *frames = json_add(object, "frames", json_array());

		for (const uint32_t *number = stack->frames; number < stack->frames + stack->depth;
		     number++) {
			json_t **frame =
				table_find_or_add(made, number, sizeof(*number), sizeof(*frame));

			*frame = *frame ? json_incref(*frame)
					: json_frame(code, code_frame(code, *number));
			json_array_append_new(frames, *frame);
		}
	}
	array_free(&stacks);
	return array;
}

void view_profile_json(const struct trace *trace, const struct output *output)
{
	cleanup(table_clear) struct table made = {};
	json_t *result = json_result(trace, output);

	json_add_number(result, "frequency_hz", trace->start.sample_hz);
	json_add_number(result, "taken", trace->samples_taken);
	array_for_each(target, &trace->targets) {
		json_t *object = json_add_target(result, trace, target, !target->profile.samples);

		json_add_number(object, "samples", target->profile.samples);
		json_add(object, "stacks", json_stacks(&trace->code, &target->profile, &made));
	}
	json_print_line(result, output);
}
