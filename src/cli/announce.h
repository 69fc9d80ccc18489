#pragma once

#include "cli/commands.h"

/* Prints the `Tracing` line. */
void announce_trace(const struct request *request, const struct scope *scope);
