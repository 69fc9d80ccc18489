/* How many entries the kernel's tables may have. An empty place costs 16 bytes. */
#pragma once

#include "capture/capture.h"

/* What --map-size says; or room for `per_target` of each target at the start, but `least` in all.
 */
uint32_t map_size_for(const struct capture_options *options, const struct scope *scope,
		      uint32_t least, uint32_t per_target);

/* How that is shared between the two maps of bpf/histogram.h. */
struct cell_counts {
	uint32_t quick, hashed;
};

struct cell_counts map_sizes_of_cells(const struct capture_options *options,
				      const struct scope *scope);
