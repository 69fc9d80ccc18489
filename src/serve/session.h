/* One client's trace. It has a process, maps and a ring of its own. */
#pragma once

#include "serve/trace_spec.h"

typedef void log_function(const struct caller *caller, const char *text);

struct grant {
	int socket;
	const struct caller *caller;
	struct trace_spec *trace_spec;
	const struct rules *rules;
	struct policy_value reach;
	const struct containers *containers;
	log_function *log;
};

/* SIGTERM, which must be blocked, cuts it short. */
void session_run(const struct grant *grant);
/* Never blocks. */
void session_refuse(int socket, int status, const char *text);
