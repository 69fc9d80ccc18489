/*
 * The frame at one instruction of generated code, from how that code goes on until it returns. It
 * is for a compiler that gives %rbp no other use than as a frame pointer, but gives small
 * functions none. Such code has data between its functions, and no known start.
 */
#pragma once

#include "bpf/stack_types.h"

#include <stdbool.h>
#include <stddef.h>

/* Fills `to`, with zeros where it cannot. */
typedef void code_reader(void *context, void *to, size_t size, __u64 address);

/* ROW_FRAME_POINTER unless the instructions show that the frame has none at `ip`. */
struct unwind_row x86_look_ahead(code_reader *read, void *context, __u64 ip);
