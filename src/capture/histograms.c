#include "capture/histograms.h"

#include <bpf/bpf.h>

#include "capture/map_sizes.h"

static bool is_enabled(const struct tracer *tracer)
{
	return bpf_program__autoload(tracer->loader.bpf->progs.histogram_flush);
}

void histograms_enable(struct tracer *tracer)
{
	struct probes *bpf = tracer->loader.bpf;
	struct cell_counts cells = map_sizes_of_cells(tracer->options, tracer->scope);

	loader_enable(&tracer->loader, "histogram_");
	tracer->loader.settings.has_quick_cells = cells.quick;
	tracer->loader.settings.max_neighbour_cells = cells.hashed / 4;
	bpf_map__set_max_entries(bpf->maps.histogram_quick, cells.quick ?: 1);
	bpf_map__set_max_entries(bpf->maps.histogram_cells, cells.hashed);
}

void histograms_start(struct tracer *tracer)
{
	/* It fails only on a CPU that is offline. */
	for (int cpu = 0; is_enabled(tracer) && cpu < libbpf_num_possible_cpus(); cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		bpf_prog_test_run_opts(bpf_program__fd(tracer->loader.bpf->progs.histogram_warm_up),
				       &run);
	}
}

int histograms_flush(struct tracer *tracer, bool is_first, struct error *err)
{
	tracer->loader.live->flush_round += is_first;
	return is_enabled(tracer) ? program_run(tracer->loader.bpf->progs.histogram_flush, err) : 0;
}

struct cell_event histograms_cell_of(const struct value_event *value)
{
	struct cell_event event = { .header = { EVENT_CELL, sizeof(event), value->header.time_ns },
				    .key = value->key,
				    .thread.target = value->key.target,
				    .cell = { .total_ns = value->value_ns,
					      .max_ns = value->value_ns } };

	event.cell.counts[value->key.flags & CELL_TOTAL_ONLY
				  ? 0
				  : bucket_of(value->value_ns) % BAND_BUCKETS] = 1;
	return event;
}
