/* Gives each place in code a number, and writes its records the first time that it is met. */
#pragma once

#include "stacks/context.h"
#include "stacks/debug_frames.h"
#include "stacks/jit_frames.h"
#include "stacks/stored_files.h"

struct frames {
	const struct stack_context *context;
	struct code_files *files;
	uint32_t last_frame;
	uint32_t last_file;
	uint32_t unknown[FRAME_JIT + 1];
	struct table kernel_by_address;
	struct table kernel_by_text;
	struct table kernel_files;
	struct debug_frames debug;
	struct stored_files stored;
	struct table jit_processes; /* by pid */
};

uint32_t frames_define_file(struct frames *frames, const char *path,
			    const struct description *description);
/* Gives `place` its number. `name` may be NULL. */
uint32_t frames_define(struct frames *frames, struct frame_record place, const char *name);
/* Says that they will not be met again. Each value of `places` starts with a frame's number. */
void frames_retire(struct frames *frames, uint32_t file, const struct table *places);
/* Names a frame later. NULL takes its name back. */
void frames_name(struct frames *frames, uint32_t frame, const char *name);
printf_like(3) void frames_advise(struct frames *frames, uint32_t target, const char *format, ...);

uint32_t frames_unknown(struct frames *frames, enum frame_kind kind);
/* `address` lies in `mapping`, which the process had at `time_ns`. */
uint32_t frames_in_process(struct frames *frames, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time_ns);

struct kernel_frame {
	uint32_t frame;
	/* It is in a BPF program, or in the code that calls one from a tracepoint. */
	bool is_tracing;
	/* It stands for an interrupt, whose work may be a stranger's. */
	bool hides_callees;
};

struct kernel_frame frames_in_kernel(struct frames *frames, uint64_t address,
				     const struct event *event);
/* Retires those that only samples had, and none lately. */
void frames_sweep_kernel(struct frames *frames);

/* These look for the names that come late. */
void frames_end_batch(struct frames *frames, uint64_t batch_ns);
void frames_end_interval(struct frames *frames);
void frames_release(struct frames *frames);
