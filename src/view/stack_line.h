/* A stack in one line. */
#pragma once

#include "view/view.h"

/*
 * The thread's name, and the program's own frames, innermost first; the kernel's only if it has no
 * others. With `keeps_leaf`, the function that was running comes first in any case.
 */
void print_stack_line(const struct output *output, const struct trace *trace,
		      const struct stack_count *stack, bool keeps_leaf);
