#pragma once

#include "cli/sink.h"

/* Traces what the request names, shows each interval, and returns the exit status. */
int run_trace(struct request *request, struct error *err);
/* With the probes of `request->capture`. It opens the sink's destination. */
int run_trace_into(struct request *request, struct sink *sink);
