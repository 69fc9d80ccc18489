/* Finds the function through which native code runs script code, in a file that may be stripped. */
#pragma once

#include "scripts/shared/runtime.h"

/* Sets the program's `entry` and its known place, from the function at `address`. */
void script_set_entry(struct binary *binary, uint64_t address, struct script_program *program);
/* Sets only the known place. */
void script_set_known_place(struct binary *binary, uint64_t address,
			    struct script_program *program);
/* The function that both of these end by jumping to; or 0. */
uint64_t script_common_tail_call(struct binary *binary, uint64_t first, uint64_t second);
