/* Finds out which processes run an interpreter, and tells the kernel about them. */
#pragma once

#include "stacks/script_stacks.h"

struct interpreter_file {
	/* The one that it is, or is named after; or NULL. */
	const struct script_runtime *runtime;
	struct script_program program;
	uint32_t advised_target;
};

struct interpreters {
	struct code_files *files;
	struct frame_writer *writer;
	struct script_walker walker;
	uint64_t salt;
};

void interpreters_init(struct interpreters *interpreters, struct code_files *files,
		       struct frame_writer *writer);
/* Looks at those of the process's files that have an interpreter's name. */
void interpreters_search(struct interpreters *interpreters, struct process *process,
			 uint64_t time_ns);
/* A stack goes through this file, which may be an interpreter under any name. */
void interpreters_meet_file(struct interpreters *interpreters, struct process *process,
			    struct code_file *file);
/* Says so once many samples have had a SCRIPT_INEXACT frame. `script` may be NULL. */
void interpreters_note_sample(struct interpreters *interpreters, struct process *process,
			      const struct stack_event *event, const struct script_calls *script);
void interpreters_forget_process(struct interpreters *interpreters, const struct process *process);
void interpreters_release(struct interpreters *interpreters);
