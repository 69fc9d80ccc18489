/* System calls by name. A 32-bit call has the name of its 64-bit twin, and another number. */
#pragma once

#include "bpf/events.h"

#include <stdbool.h>

/* The caller frees it. A number that is newer than the table gives "syscall_N". */
char *syscall_name(enum call_abi abi, int number);
/* Marks every number that has this name, in any letter case. Returns false if none has. */
bool syscall_choose(const char *name, bool chosen[ABI_COUNT][MAX_CHOSEN_CALL]);
/* The name that is closest to a misspelt one, or NULL. The caller frees it. */
char *syscall_suggest(const char *name);
