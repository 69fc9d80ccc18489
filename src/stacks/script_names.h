/* The functions of scripts that the kernel has copied, and the frames of their lines. */
#pragma once

#include "stacks/frame_type.h"
#include "stacks/script_walker.h"

struct script_names {
	struct code_files *files;
	struct frame_writer *writer;
	struct script_walker *walker;
	struct table codes;	/* by id */
	struct table functions; /* by language, name and file */
	size_t size;		/* of what the codes hold */
	uint64_t swept_ns;
};

/* Keeps a copy. The worker reads it when a stack first needs it. */
void script_names_add_code(struct script_names *names, const struct script_code *code);
/* For a frame that the kernel has walked; NULL if its names are not known. */
const struct script_look *script_names_find(struct script_names *names, struct process *process,
					    const struct script_frame *frame, uint64_t time_ns);
/* The names may be "". The results of these two last until the next sweep. */
const struct script_look *script_names_define(struct script_names *names,
					      const struct script_runtime *runtime,
					      const struct script_function *described,
					      uint32_t line, uint64_t time_ns);
/* Forgets what no stack has had for a while. */
void script_names_sweep(struct script_names *names, uint64_t time_ns);
void script_names_release(struct script_names *names);
