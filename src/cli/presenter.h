/* A sink that shows each interval in the view of the request's command. */
#pragma once

#include "cli/sink.h"

struct presenter {
	struct sink sink;
	const struct invocation *invocation;
	struct trace trace;
	/* For a replay, which starts by ending what is not to be shown. */
	bool skips_interval;
	/* The recording that the records come from, or NULL. */
	const char *origin;
	/* Optional; the second then takes the place of the view. */
	void (*on_start)(struct presenter *presenter);
	void (*on_interval)(struct presenter *presenter);
};

void presenter_init(struct presenter *presenter, const struct invocation *invocation,
		    struct error *err);
void presenter_release(struct presenter *presenter);
