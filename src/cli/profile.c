#include "cli/run_trace.h"

const struct command profile_command = {
	.name = "profile",
	.summary = "Where does the CPU time go?",
	.example = "--container web -d 10",
	.option_groups = OPTIONS_PROFILE | OPTIONS_STACKS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_PROFILE),
	.views = {
		[FORMAT_TEXT] = view_profile_text,
		[FORMAT_JSON] = view_profile_json,
		[FORMAT_FOLDED] = view_profile_folded,
		[FORMAT_PPROF] = view_profile_pprof,
		[FORMAT_SVG] = view_profile_svg,
	},
	.notes = view_profile_notes,
};
