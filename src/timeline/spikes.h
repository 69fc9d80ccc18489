/* Tells the slices in which a target did much worse than in most others. */
#pragma once

#include "timeline/timeline.h"

/* Marks the track's points, and fills its list. */
void spikes_find(const struct timeline *timeline, struct track *track);
