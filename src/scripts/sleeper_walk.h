/* Walks the script frames of a thread that is asleep. Runs in the worker. */
#pragma once

#include "scripts/runtimes.h"

/* Called for each frame, innermost first. `function` is NULL if it has no name. */
typedef void script_visitor(void *context, const struct script_frame *frame,
			    const struct script_function *function);

/* `memory` is the process's, open for reading. What had to be searched for is noted in `process`.
 */
enum script_end sleeper_walk_run(int memory, struct script_process *process,
				 const struct script_query *query, script_visitor *visit,
				 void *context);
