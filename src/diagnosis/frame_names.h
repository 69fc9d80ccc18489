/* Tests on the names in a stack. */
#pragma once

#include "model/profile.h"

/* Shell patterns for whole names. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* `name` may be NULL. */
bool is_one_of(const char *name, const char *const *patterns);
/* In C, a function's aliases and copies differ by prefixes and suffixes: "__GI___x", "x.part.0". */
bool is_c_function(const char *name, const char *const *patterns);
/* By the name of the frame's file. */
bool is_from(const struct code *code, const struct frame *frame, const char *pattern);

bool in_kernel(const struct code *code, const struct stack_count *stack,
	       const char *const *patterns);
/* Among the other frames, of native code or of scripts. */
bool in_program(const struct code *code, const struct stack_count *stack,
		const char *const *patterns);
bool in_file(const struct code *code, const struct stack_count *stack, const char *pattern);
