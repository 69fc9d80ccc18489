/* Whether the process that a state file names is still that container's. */
#pragma once

#include "scope/runtimes/state_files.h"

struct first_process {
	uint64_t start_ticks;
	uint64_t pidns_inode;
	/* What its container is listed as, for as long as it lives; NULL until then. */
	char *listed_id;
	uint64_t checked_ns;
};

/* NULL unless the sighting's pid is alive, and is the process that was meant. */
struct first_process *first_process_confirm(struct table *processes,
					    const struct sighting *sighting);
/*
 * Forgets those that have ended, and returns whether there were any. Unless it is thorough, which
 * is slower, one that nobody has reaped may last half a second more.
 */
bool first_processes_sweep(struct table *processes, bool is_thorough);
void first_processes_release(struct table *processes);
