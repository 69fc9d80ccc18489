#include "view/stack_json.h"

#include "view/truncation.h"

/* Each takes about 1 KiB. */
#define MAX_KEPT_FRAMES 1024

static json_t *json_script_frame(const struct frame *frame)
{
	struct source_line source = frame_level(frame, 0);
	json_t *levels = json_array(), *object = json_append_object(levels);

	json_add(object, "name", json_text(source.function));
	json_add(object, "file", json_text(source.path));
	json_add_number(object, "offset", 0);
	json_add(object, "build_id", json_null());
	json_add(object, "kind", json_text("script"));
	json_add(object, "line", source.line ? json_integer(source.line) : json_null());
	json_add(object, "language", json_text(frame->runtime ? frame->runtime->language : NULL));
	return levels;
}

static json_t *json_levels(const struct code *code, const struct frame *frame)
{
	static const char *const kinds[] = {
		[FRAME_USER] = "user", [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit"
	};
	if (frame->role == FRAME_IS_SCRIPT)
		return json_script_frame(frame);

	const struct code_source *file = code_file_of(code, frame);
	json_t *levels = json_array();

	for (size_t level = 0; level < frame_levels(frame); level++) {
		struct source_line source = frame_level(frame, level);
		json_t *object = json_append_object(levels);

		json_add(object, "name", json_text(source.function));
		json_add(object, "file", json_text(file ? file->path : NULL));
		json_add_number(object, "offset", frame->offset);
		json_add(object, "build_id", json_text(file ? file->build_id : NULL));
		json_add(object, "kind", json_text(kinds[frame->kind]));
		if (source.path) {
			json_add(object, "source", json_text(source.path));
			json_add_number(object, "line", source.line);
		}
		if (level)
			json_add(object, "inlined", json_true());
		if (frame->is_dispatch)
			json_add(object, "dispatch", json_true());
	}
	return levels;
}

void json_add_stack(json_t *object, struct json_frames *frames, const struct stack_count *stack)
{
	if (table_count(&frames->made) > MAX_KEPT_FRAMES)
		json_frames_release(frames);
	json_add(object, "comm", json_text(stack->comm));
	json_add(object, "complete", json_boolean(stack->complete));

	json_t *array = json_add(object, "frames", json_array());

	for (const uint32_t *number = stack->frames; number < stack->frames + stack->depth;
	     number++) {
		json_t **levels =
			table_find_or_add(&frames->made, number, sizeof(*number), sizeof(*levels));

		if (!*levels)
			*levels = json_levels(frames->code, code_frame(frames->code, *number));
		json_array_extend(array, *levels);
	}
}

void json_frames_release(struct json_frames *frames)
{
	table_for_each(json_t *, levels, &frames->made)
		json_decref(*levels);
	table_clear(&frames->made);
}

json_t *json_truncated(const struct profile *profile)
{
	json_t *object = json_object();

	for (int end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
		if (profile->ends[end])
			json_add_number(object, truncations[end].key, profile->ends[end]);
	return object;
}
