/* The walk of script frames in the kernel, which is loaded when a process first needs it. */
#pragma once

#include "kernel/loader.h"
#include "scripts/shared/walk_types.h"

struct script_walker {
	const struct loader *loader;
	struct walker *bpf; /* NULL until it is loaded */
	uint32_t only_language;
	int failure; /* a negative errno */
};

/*
 * For that language, or for all if it is a second one. It takes tens of milliseconds, and
 * happens by itself at the latest in the call below.
 */
void script_walker_load(struct script_walker *walker, uint32_t language);
/* Has the kernel walk that process's frames from now on. Returns a negative errno. */
int script_walker_add(struct script_walker *walker, uint32_t pid,
		      const struct script_process *process);
void script_walker_remove(struct script_walker *walker, uint32_t pid);
/* Has the kernel send that code again when it next meets it. */
void script_walker_forget_code(struct script_walker *walker, uint64_t id);
void script_walker_release(struct script_walker *walker);
