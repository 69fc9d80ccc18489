/* What a client wants, and whether the rules allow that. */
#pragma once

#include "capture/capture.h"
#include "serve/peer.h"
#include "serve/policy.h"

struct demand {
	/* It has no probe if it is for a list. */
	struct capture_options capture;
	/* In the client's terms: its pids, "HIERARCHY:ID" for a cgroup, "KIND:[INODE]". */
	struct selection selection;
	uint64_t duration_ns, interval_ns;
};

/* Sets `*reach` to the narrowest that its probes have. It borrows from the rules. */
int demand_check(const struct demand *demand, const struct peer *peer, const struct rules *rules,
		 struct policy_value *reach, struct error *err);
