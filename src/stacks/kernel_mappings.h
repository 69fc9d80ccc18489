/* The mappings of each process that the walk in the kernel has been given. */
#pragma once

#include "bpf/stack_types.h"
#include "stacks/code_files.h"

struct kernel_mappings {
	const struct loader *loader;
	struct table processes; /* by pid */
};

/* How a mapping reads to the kernel. `file` is NULL for JIT code. */
struct code_range kernel_range_of(const struct process *process, const struct mapping *mapping,
				  const struct code_file *file);

/* Tells the kernel which mapping holds `address`, once kernel_mappings_publish() has followed. */
void kernel_mappings_add(struct kernel_mappings *mappings, const struct process *process,
			 const struct mapping *mapping, struct code_file *file, uint64_t address);
/* Takes back the mappings that the process no longer has. */
void kernel_mappings_correct(struct kernel_mappings *mappings, const struct process *process);
void kernel_mappings_publish(struct kernel_mappings *mappings, const struct process *process,
			     const struct process_key *key);

void kernel_mappings_forget_process(struct kernel_mappings *mappings,
				    const struct process *process);
