/* Asks the worker what it can only answer from a process's memory. */
#pragma once

#include "isolation/script_work.h"
#include "stacks/code_files.h"

/*
 * Lends it the memory of the thread `tid` for this one request. Returns the size of the answer, or
 * a negative errno. Memory that has hung or killed the worker is not lent again.
 */
int script_question_ask(struct code_files *files, struct process *process, uint32_t tid,
			struct work_request *request, size_t size, const void **answer);
/* Reads a struct script_answer. Returns what follows, or NULL. The names stay in the answer. */
const char *script_question_take_function(const char *next, const char *end,
					  struct script_frame *frame,
					  struct script_function *function);
