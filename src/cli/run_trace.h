#pragma once

#include "cli/sink.h"

/* Traces what the request names, shows each interval, and returns the exit status. */
int run_trace(struct invocation *invocation, struct error *err);
/* With the probes of `request->capture`. It opens the sink's destination. */
int run_trace_into(struct invocation *invocation, struct sink *sink);
