#include "cli/run_trace.h"

const struct command stat_command = {
	.name = "stat",
	.summary = "Counters, as `perf stat` gives them.",
	.example = "--container web -e cycles,instructions -i 1",
	.option_groups = OPTIONS_STAT | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_STAT),
	.views = {
		[FORMAT_TEXT] = view_stat_text,
		[FORMAT_JSON] = view_stat_json,
	},
};
