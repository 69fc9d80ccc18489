/* What the worker is asked about scripts, beyond whether a file is an interpreter. */
#pragma once

#include "isolation/protocol.h"
#include "scripts/shared/walk_types.h"

/* WORK_SCRIPT_CODE. The answer has the name and the file as strings, then each struct script_line.
 */
struct script_code_request {
	struct work_request request; /* its offset is the size of the code */
	struct script_code code;
};

/* WORK_SCRIPT_SLEEPER, just after the process's memory has been handed over. */
struct script_sleeper_request {
	struct work_request request;
	struct script_process process;
	struct script_query query;
};

/* A struct script_sleeper_frame follows for each frame, innermost first. */
struct script_sleeper_answer {
	struct script_findings found;
	uint64_t end;
};

/* The name and the file follow, as strings. */
struct script_sleeper_frame {
	uint32_t line, flags;
};

/* These run in the worker, and return the size of the answer or a negative errno. */
int script_work_describe(const struct script_code_request *request, char *payload);
int script_work_walk(const struct script_sleeper_request *request, char *payload);
