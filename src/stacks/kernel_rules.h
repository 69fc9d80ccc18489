/* What the walk in the kernel has been given: pages of rules, and each process's mappings. */
#pragma once

#include "bpf/stack_types.h"
#include "stacks/code_files.h"

struct kernel_rules {
	const struct loader *loader;
	struct code_files *files;
	struct table pages;	/* by page_key, oldest first */
	struct table processes; /* by pid */
};

/* How a mapping reads to the kernel. `file` is NULL for JIT code. */
struct code_range kernel_range_of(const struct mapping *mapping, const struct code_file *file);

/* Has the kernel walk through `address` by itself, once kernel_rules_publish() has followed. */
void kernel_rules_add(struct kernel_rules *rules, const struct process *process,
		      const struct mapping *mapping, struct code_file *file, uint64_t address);
/* Takes back the mappings that the process no longer has. */
void kernel_rules_correct(struct kernel_rules *rules, const struct process *process);
void kernel_rules_publish(struct kernel_rules *rules, const struct process *process,
			  const struct process_key *key);

void kernel_rules_forget_process(struct kernel_rules *rules, const struct process *process);
void kernel_rules_forget_file(struct kernel_rules *rules, const struct code_file *file);
