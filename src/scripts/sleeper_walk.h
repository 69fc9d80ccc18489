/* Walks the script frames of a thread that is asleep. Runs in the worker. */
#pragma once

#include "scripts/runtimes.h"

/* Called for each frame, innermost first. `function` is NULL if it has no name. */
typedef void script_visitor(void *context, const struct script_frame *frame,
			    const struct script_function *function);

struct sleeper_result {
	struct script_findings found;
	uint32_t end, bridge_count;
	struct script_bridge bridges[MAX_SCRIPT_BRIDGES];
};

/* Visits the frames, innermost first. */
void sleeper_walk_run(int memory, struct source_lines *lines, const struct script_process *process,
		      const struct script_query *query, struct sleeper_result *result,
		      script_visitor *visit, void *context);
