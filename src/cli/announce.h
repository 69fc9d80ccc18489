#pragma once

#include "cli/source.h"

/* Prints the `Tracing` line. */
void announce_trace(const struct invocation *invocation, const struct source *source);
