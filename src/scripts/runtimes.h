/* The languages whose frames can be walked. The rest of the program knows them only from here. */
#pragma once

#include "scripts/shared/source_lines.h"

extern const struct script_runtime python_runtime, ruby_runtime, php_runtime, java_runtime,
	javascript_runtime;

/* NULL for a number that is no language. */
const struct script_runtime *script_runtime_of(uint64_t language);
const struct script_runtime *script_runtime_named(const char *language);
/* The one that the file's name claims; or NULL. */
const struct script_runtime *script_runtime_of_path(const char *path);
bool script_is_dispatch(const struct script_runtime *runtime, const char *function);
bool script_is_library(const struct script_runtime *runtime, const char *path);

/* These run in the worker. */
void script_recognise(struct binary *binary, struct script_program *program);
void script_complete(int memory, uint64_t bias, struct script_program *program);
/*
 * `size` is that of all `code`, which may be anything. Returns false if it makes no sense. The
 * process's memory is only needed for a code with an origin.
 */
bool script_describe(const struct script_code *code, size_t size, int memory,
		     struct source_lines *known, struct script_function *function);

/* 0 if it is not known. */
uint32_t script_function_line(const struct script_function *function, uint32_t position);
void script_function_release(struct script_function *function);
