#pragma once

#include "cli/commands.h"

/* Traces what the request names, shows each interval, and returns the exit status. */
int run_trace(struct request *request, struct error *err);
