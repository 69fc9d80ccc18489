/* The user-space half of bpf/histogram.bpf.c, for the probes that keep histograms. */
#pragma once

#include "capture/probe.h"

/* Before the load. */
void histograms_enable(struct tracer *tracer);
/* After the load. */
void histograms_start(struct tracer *tracer);
/* Call it again, with `is_first` unset and the ring drained, while it returns 1. */
int histograms_flush(struct tracer *tracer, bool is_first, struct error *err);
/* A cell that holds just that value. */
struct cell_event histograms_cell_of(const struct value_event *value);

static inline bool is_cell_of(const struct event *event, enum cell_flag owner)
{
	return event->type == EVENT_CELL &&
	       (((const struct cell_event *)event)->key.flags & CELL_OWNER_MASK) == owner;
}
