/*
 * The root directories of traced processes, held so that their files can still be found after
 * they exit. That pins the container's mounts, so a root goes soon after its last process.
 */
#pragma once

#include <stdint.h>

#include "base/table.h"
#include "stacks/processes.h"

struct root {
	uint32_t number;
	uint32_t target; /* that last used it */
	int fd;
	/* Without it, volumes are detached from the root when the last process exits. */
	int mount_namespace_fd;
	uint64_t used_ns;
};

struct roots {
	/* A process that still has the host's root is taken to have none. */
	bool hides_host;
	struct table by_place;
	struct table by_number; /* to pointers into `by_place` */
	uint32_t last_number;
	/* Stands in for a process that was gone before it was seen. */
	struct table last_of_target; /* to a root's number */
};

/* Sets `process->root`, to 0 if nothing is known, and keeps that root for now. */
void roots_assign(struct roots *roots, struct process *process, uint64_t time_ns);
struct root *roots_find(const struct roots *roots, uint32_t number);
/* Lets go of those that were last used before `time_ns`. */
void roots_sweep(struct roots *roots, uint64_t time_ns);
