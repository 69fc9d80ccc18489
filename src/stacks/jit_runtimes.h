/* The runtimes that can name their code in a perf map, and how each is told to. */
#pragma once

#include "stacks/address_space.h"

struct jit_runtime {
	const char *file_pattern; /* of its program or library */
	const char *advice;	  /* for when there is no map */
	/* If its map is a snapshot, and not a log: the advice for when that is old. */
	const char *snapshot_advice;
};

/* One with general advice, if it is not known. */
const struct jit_runtime *jit_runtime_of_process(const struct address_space *space);
