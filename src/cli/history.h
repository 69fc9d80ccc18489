/* A recording's timeline, and the worst stretch of each target that has a spike. */
#pragma once

#include "cli/reading.h"
#include "timeline/timeline.h"

struct history {
	struct timeline timeline;
	/* It has the range, the gaps and the losses of the whole timeline. */
	struct trace whole;
	struct table stretches; /* as in struct output */
};

/* With no interval, a slice is a second or a step; or longer, if there would be too many. */
int history_read(struct history *history, struct reading *reading, uint64_t interval_ns);
int history_find_stretches(struct history *history, struct reading *reading);
void history_release(struct history *history);

/* An empty one, for what is being read. */
struct timeline timeline_for(const struct reading *reading);
/* An interval of whole seconds that gives no more than so many slices, but for gaps. */
uint64_t interval_for_slices(const struct reading *reading, size_t count);
