/* A sink that shows each interval in the view of the request's command. */
#pragma once

#include "cli/sink.h"

struct presenter {
	struct sink sink;
	const struct invocation *invocation;
	struct trace trace;
	/* Optional; the second then takes the place of the view. */
	void (*on_start)(struct presenter *presenter);
	void (*on_interval)(struct presenter *presenter);
};

/* Shows one interval. */
void present(const struct invocation *invocation, const struct trace *trace, struct sink *sink);

void presenter_init(struct presenter *presenter, const struct invocation *invocation,
		    struct error *err);
void presenter_release(struct presenter *presenter);
