#include "cli/run_trace.h"

const struct command offcpu_command = {
	.name = "offcpu",
	.summary = "Where do threads block, and for how long?",
	.example = "--container web --min 1ms -d 10 -o waits.svg",
	.option_groups = OPTIONS_OFFCPU | OPTIONS_STACKS | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_OFFCPU),
	.views = {
		[FORMAT_TEXT] = view_offcpu_text,
		[FORMAT_JSON] = view_offcpu_json,
		[FORMAT_FOLDED] = view_offcpu_folded,
		[FORMAT_PPROF] = view_offcpu_pprof,
		[FORMAT_SVG] = view_offcpu_svg,
	},
	.notes = view_offcpu_notes,
};
