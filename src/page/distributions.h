/* A target's histograms for a page: of its listeners, peers, calls, disks and waits for a CPU. */
#pragma once

#include "view/json.h"

void distributions_add(struct table *distributions, const struct traced_target *target,
		       uint32_t slice);
/* Of each group those with most time, and how many it leaves out. */
json_t *distributions_json(const struct table *distributions);
void distributions_release(struct table *distributions);
