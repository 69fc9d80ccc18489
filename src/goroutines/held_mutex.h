/* A Go mutex does not know its holder, but a function's code shows where it holds one. */
#pragma once

#include "symbols/binary.h"

/* Whether the last of the function's calls before `address` that locks or unlocks is one that
 * locks. */
bool go_holds_mutex_at(struct binary *binary, uint64_t address);
