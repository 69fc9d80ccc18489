#include "capture/histograms.h"

#include <bpf/bpf.h>
#include <sys/param.h>

#define DEFAULT_CELLS 131072

static bool is_enabled(const struct tracer *tracer)
{
	return bpf_program__autoload(tracer->loader.bpf->progs.histogram_flush);
}

void histograms_enable(struct tracer *tracer)
{
	const struct capture_options *options = tracer->options;
	struct probes *bpf = tracer->loader.bpf;
	uint32_t cells = options->map_size ?: DEFAULT_CELLS;
	uint32_t quick_cells = MIN(libbpf_num_possible_cpus(), HISTOGRAM_SHARDS) << QUICK_CELL_BITS;

	loader_enable(&tracer->loader, "histogram_");
	bpf->rodata->has_quick_cells = !options->split && cells > 2 * quick_cells;
	if (bpf->rodata->has_quick_cells) {
		bpf_map__set_max_entries(bpf->maps.histogram_quick, quick_cells);
		cells -= quick_cells;
	}
	bpf_map__set_max_entries(bpf->maps.histogram_cells, cells);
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
	tracer->loader.bpf->bss->flush_round += is_first;
	return is_enabled(tracer) ? loader_run(tracer->loader.bpf->progs.histogram_flush, err) : 0;
}
