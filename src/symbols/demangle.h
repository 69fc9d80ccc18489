#pragma once

#define MAX_NAME_LENGTH 4096

/*
 * A symbol as its programmer would write it: C++ and Rust demangled, with no parameters, hash or
 * symbol version. Cut at MAX_NAME_LENGTH. The caller frees it.
 */
char *demangle(const char *symbol);
