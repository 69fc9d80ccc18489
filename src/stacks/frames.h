/* Turns places into frames of the stream, each by its kind. See struct frame_type. */
#pragma once

#include "stacks/frame_type.h"

struct frames {
	struct frame_writer writer;
	void *states[FRAME_KIND_COUNT];
};

void frames_init(struct frames *frames, const struct stack_context *context,
		 struct code_files *files);
void frames_release(struct frames *frames);

struct found_frame frames_find(struct frames *frames, const struct place *place);

void frames_ask_pending(struct frames *frames);
void frames_end_batch(struct frames *frames, uint64_t batch_ns);
void frames_keep_files(struct frames *frames, uint64_t time_ns);
void frames_end_interval(struct frames *frames, bool is_last);
void frames_forget_process(struct frames *frames, const struct process *process);
void frames_forget_file(struct frames *frames, const struct code_file *file);
