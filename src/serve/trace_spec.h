/* What a client wants, and whether the rules allow that. */
#pragma once

#include "capture/capture.h"
#include "serve/caller.h"
#include "serve/policy.h"

struct trace_spec {
	/* It has no probe if it is for a list. */
	struct capture_options capture;
	/* In the client's terms: its pids, "HIERARCHY:ID" for a cgroup, "KIND:[INODE]". */
	struct selection selection;
	uint64_t duration_ns, interval_ns;
};

/* Sets `*reach` to the narrowest that its probes have. It borrows from the rules. */
int trace_spec_check(const struct trace_spec *trace_spec, const struct caller *caller,
		     const struct rules *rules, struct policy_value *reach, struct error *err);
