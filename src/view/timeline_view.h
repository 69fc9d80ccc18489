#pragma once

#include "timeline/timeline.h"
#include "view/view.h"

/* `whole` has the range, the gaps and the losses of all slices. */
void view_timeline_text(const struct timeline *timeline, const struct trace *whole,
			const struct output *output);
void view_timeline_json(const struct timeline *timeline, const struct trace *whole,
			const struct output *output);
