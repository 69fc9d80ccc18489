#include "stacks/frames.h"

static const struct frame_type *const types[FRAME_KIND_COUNT] = {
	[FRAME_USER] = &file_frame_type,
	[FRAME_KERNEL] = &kernel_frame_type,
	[FRAME_JIT] = &jit_frame_type,
};

/* Calls `hook` of each kind that has it. */
#define tell_all(frames, hook, ...)                                     \
	for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++) \
		if (types[kind]->hook)                                  \
	types[kind]->hook((frames)->states[kind], ##__VA_ARGS__)

void frames_init(struct frames *frames, const struct stack_context *context,
		 struct code_files *files)
{
	frames->writer.context = context;
	for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
		frames->states[kind] = must(calloc(1, types[kind]->state_size));
	tell_all(frames, init, &frames->writer, files);
}

void frames_release(struct frames *frames)
{
	tell_all(frames, release);
	for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
		free(frames->states[kind]);
}

struct found_frame frames_find(struct frames *frames, const struct place *place)
{
	return types[place->kind]->find(frames->states[place->kind], place);
}

void frames_ask_pending(struct frames *frames)
{
	tell_all(frames, ask_pending);
}

void frames_end_batch(struct frames *frames, uint64_t batch_ns)
{
	tell_all(frames, end_batch, batch_ns);
}

void frames_keep_files(struct frames *frames, uint64_t time_ns)
{
	tell_all(frames, keep_files, time_ns);
}

void frames_end_interval(struct frames *frames, bool is_last)
{
	tell_all(frames, end_interval, is_last);
}

void frames_forget_process(struct frames *frames, const struct process *process)
{
	tell_all(frames, forget_process, process);
}

void frames_forget_file(struct frames *frames, const struct code_file *file)
{
	tell_all(frames, forget_file, file);
}
