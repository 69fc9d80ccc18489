/* A profile's samples, by function. */
#pragma once

#include "view/labels.h"

struct function_share {
	/* For a script's function, that of the line with the most time of its own. */
	const char *label;
	uint64_t self, total;
};

typedef ARRAY(struct function_share) function_list;

/* Most own time first. The caller frees the array. */
function_list function_list_of(const struct profile *profile, struct labels *labels);
