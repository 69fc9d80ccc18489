/* The running containers, as `list` shows them. */
#pragma once

#include "model/trace.h"

struct listed_container {
	/* Only its strings, facts and state are set. */
	struct traced_target target;
	ARRAY(char *) labels; /* KEY=VALUE */
};

struct listing {
	uint64_t realtime_ns;
	ARRAY(struct listed_container) containers;
	size_t stopped_count;
	/* Why some may be missing, or NULL. */
	const char *trouble;
};
