/* What a target's cgroups mean for its block I/O: what cannot be attributed, and its limits. */
#pragma once

#include "capture/probe.h"

struct block_setup {
	/* Why its writeback is not included, and what would mend that; or NULL. */
	char *blind_spot;
	/* The limits of its cgroup and those above, as a phrase; or NULL. */
	char *limits;
	const char *limit_file;
	/* Whether requests that a limit held back are still known to be its own. */
	bool keeps_throttled;
	uint64_t read_ns;
};

/* Replaces what `setup` holds. */
void block_setup_read(struct block_setup *setup, const struct tracer *tracer,
		      const struct target *target);
void block_setup_release(struct block_setup *setup);
/* `throttled` of its requests were held back in this interval. */
void block_advise(const struct tracer *tracer, enum tag tag, const struct block_setup *setup,
		  uint64_t throttled);
