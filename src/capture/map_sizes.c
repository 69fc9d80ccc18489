#include "capture/map_sizes.h"

#include <bpf/libbpf.h>
#include <sys/param.h>

#define MAX_DEFAULT_SIZE 1048576
/* A busy container has a few thousand on a large machine, but few of very many are busy. */
#define CELLS_OF_FEW_TARGETS 16384
#define CELLS_OF_ANY_SCOPE 131072
#define CELLS_OF_MANY_TARGETS 128

static uint64_t count_targets(const struct scope *scope)
{
	return scope->targets.count + scope->parts.count;
}

uint32_t map_size_for(const struct capture_options *options, const struct scope *scope,
		      uint32_t least, uint32_t per_target)
{
	if (options->map_size && !options->map_size_may_grow)
		return options->map_size;
	return MAX(options->map_size ?: least,
		   MIN(count_targets(scope) * per_target, MAX_DEFAULT_SIZE));
}

/* Each flush walks the whole table of cells, so it is small where that is safe. */
static uint32_t least_cells(const struct capture_options *options, const struct scope *scope)
{
	/* Nothing bounds the threads, peers or later containers that would need cells. */
	if (options->split || options->probes & PROBE_BIT(PROBE_NET) || scope_watches(scope))
		return CELLS_OF_ANY_SCOPE;
	return MIN(MAX(count_targets(scope), 2) * CELLS_OF_FEW_TARGETS, CELLS_OF_ANY_SCOPE);
}

struct cell_counts map_sizes_of_cells(const struct capture_options *options,
				      const struct scope *scope)
{
	uint32_t cells =
		map_size_for(options, scope, least_cells(options, scope), CELLS_OF_MANY_TARGETS);
	uint32_t quick = MIN(libbpf_num_possible_cpus(), HISTOGRAM_SHARDS) << QUICK_CELL_BITS;

	if (options->split || cells <= 2 * quick)
		quick = 0;
	return (struct cell_counts){ quick, cells - quick };
}
