#pragma once

#include <stdbool.h>

/*
 * Leaves this process able to do nothing but read the descriptors that it is given: no user,
 * no capability, an empty root, bounded memory and a short list of system calls.
 */
bool sandbox_enter(void);
