/* The three formats in which CPython says which line each instruction is from. */
#pragma once

#include "scripts/shared/runtime.h"

/* Fills the function's `lines`, with at least one. */
void python_read_line_table(const struct script_code *code, struct script_function *function);
