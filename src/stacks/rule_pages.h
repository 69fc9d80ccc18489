/* The pages of unwind rules that the kernel holds. Each covers 4 KiB of a file's code. */
#pragma once

#include "bpf/stack_types.h"
#include "stacks/code_files.h"

struct rule_pages {
	const struct loader *loader;
	struct code_files *files;
	struct table by_key; /* the next to be replaced comes first */
	struct table wanted; /* by file number */
	/* When the budget is whole again: that of samples, and that of other events. */
	uint64_t sample_budget_ns, other_budget_ns;
};

/* The stack of `event` was copied, and goes through `offset`. Its page may be over the budget. */
void rule_pages_want(struct rule_pages *pages, struct code_file *file, uint64_t offset,
		     const struct event *event);
/* Gives the kernel those that are wanted. */
void rule_pages_fill(struct rule_pages *pages);
/* The kernel has walked through `offset`, so that page should stay. */
void rule_pages_note_use(struct rule_pages *pages, const struct code_file *file, uint64_t offset);
void rule_pages_forget_file(struct rule_pages *pages, const struct code_file *file);
