/* Turns offsets in a script into lines, from its text in the process's memory. Runs in the worker.
 */
#pragma once

#include "base/table.h"
#include "scripts/shared/runtime.h"

/* Where the lines of recent scripts start. All zeros is empty. */
struct source_lines {
	struct table scripts;
	size_t size;
};

/* Fills the function's lines. Returns false if the text is no longer at that place. */
bool source_lines_find(struct source_lines *known, int memory, const struct script_origin *origin,
		       struct script_function *function);
void source_lines_release(struct source_lines *known);
