#pragma once

#include "cli/source.h"

/* Prints the `Tracing` line. */
void announce_trace(const struct request *request, const struct source *source);
