/* Rules for single addresses in generated code, where a runtime gives some functions no frame. */
#pragma once

#include "stacks/code_files.h"
#include "unwind/rule.h"

struct address_rules {
	struct code_files *files;
	bool tells_kernel;
	struct table rows; /* by place_key() */
};

/* Has the worker read the code there, unless it has done so before. */
void address_rules_find(struct address_rules *rules, struct process *process,
			const struct stack_event *event, const struct cursor *cursor,
			struct rule *rule);
void address_rules_forget_process(struct address_rules *rules, const struct process *process);
