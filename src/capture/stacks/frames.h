/* Gives each place in code a number, and writes its records the first time that it is met. */
#pragma once

#include "capture/probe.h"
#include "capture/stacks/code_files.h"

struct frames {
	struct tracer *tracer;
	struct code_files *files;
	uint32_t last_frame;
	uint32_t last_file;
	uint32_t unknown[FRAME_JIT + 1];
	struct table kernel_by_address;
	struct table kernel_by_text;
	struct table kernel_files;
};

uint32_t frames_define_file(struct frames *frames, const char *path, const char *build_id);
/* `name` may be NULL. */
uint32_t frames_define(struct frames *frames, enum frame_kind kind, uint32_t file, uint64_t offset,
		       const char *name);

uint32_t frames_unknown(struct frames *frames, enum frame_kind kind);
/* `address` lies in `mapping`, which the process had at `time_ns`. */
uint32_t frames_in_process(struct frames *frames, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time_ns);
uint32_t frames_in_kernel(struct frames *frames, uint64_t address, uint64_t time_ns);
void frames_release(struct frames *frames);
