/* The runtimes that can name their code in a perf map, and how each is told to. */
#pragma once

#include "stacks/processes.h"

struct jit_runtime {
	const char *file_pattern; /* of its program or library */
	const char *advice;	  /* for when there is no map */
	/* If its map is a snapshot, and not a log: the advice for when that is old. */
	const char *snapshot_advice;
	/* Its small functions keep no frame pointer, and all others do. */
	bool has_frameless_code;
};

/* One with general advice, if it is not known. */
const struct jit_runtime *jit_runtime_of_process(const struct address_space *space);
/* The path of its jitdump file, which a runtime maps so that it can be found; or NULL. */
const char *jit_dump_of_process(const struct process *process);
