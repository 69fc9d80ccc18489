#pragma once

#include "model/metrics.h"

/* For `add_why` of struct metrics. */
void why_metrics_add(struct why_metrics *why, const struct trace *trace,
		     const struct traced_target *target);
