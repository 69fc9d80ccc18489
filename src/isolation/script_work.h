/* What the worker is asked about scripts, beyond whether a file is an interpreter. */
#pragma once

#include "goroutines/goroutines.h"
#include "isolation/protocol.h"
#include "scripts/sleeper_walk.h"

/* Where a request has a file, that is a process's memory, which has just been handed over. */

/* WORK_SCRIPT_CODE. The answer is a struct script_answer, and then each struct script_line. */
struct script_code_request {
	struct work_request request; /* its offset is the size of the code */
	struct script_code code;
};

/* WORK_SCRIPT_PROCESS. The answer is the program, completed. */
struct script_process_request {
	struct work_request request; /* its offset is the bias */
	struct script_program program;
};

/* WORK_GOROUTINES. The answer is that of goroutines_sample(). */
struct goroutines_request {
	struct work_request request;
	struct goroutine_query query;
};

/* WORK_CODE_ROW has an address for its offset. The answer is a struct unwind_row. */

/*
 * WORK_SCRIPT_SLEEPER. The answer is a struct sleeper_result, and then a struct script_answer for
 * each frame, innermost first.
 */
struct script_sleeper_request {
	struct work_request request;
	struct script_process process;
	struct script_query query;
};

/* The function's name and its file follow, as strings. */
struct script_answer {
	struct script_frame frame; /* with its line for a position */
	uint32_t is_stub, has_moved;
};

/* Runs in the worker. Returns the size of the answer, or a negative errno. */
int script_work_answer(struct source_lines *lines, const struct work_request *request,
		       char *payload);
