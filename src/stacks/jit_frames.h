/* Frames in code that a process made at run time. */
#pragma once

#include "stacks/processes.h"

struct frames;

uint32_t jit_frames_at(struct frames *frames, const struct process *process, uint64_t address,
		       uint64_t time_ns);
/* The process was sampled in an interpreter that could have made such code. */
void jit_frames_expect(struct frames *frames, const struct process *process);

void jit_frames_end_batch(struct frames *frames, uint64_t batch_ns);
void jit_frames_end_interval(struct frames *frames);
void jit_frames_forget(struct frames *frames, const struct process *process);
