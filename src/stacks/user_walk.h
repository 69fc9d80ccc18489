/* Checks the frames that the kernel has walked, and finishes a walk from its copy. */
#pragma once

#include "stacks/kernel_rules.h"
#include "stream/records.h"

struct user_walk {
	enum unwind_mode mode;
	struct code_files *files;
	struct kernel_rules kernel;
	struct table rules_by_file; /* to tables from offsets to rules */
	/* The result, innermost first. All but the first lie in a mapping. */
	ARRAY(uint64_t) places;
};

enum stack_end user_walk_run(struct user_walk *walk, struct process *process,
			     const struct stack_event *event);
/* The innermost address of an event that has user frames or a copy. */
uint64_t user_walk_leaf(const struct stack_event *event);
void user_walk_forget_file(struct user_walk *walk, const struct code_file *file);
