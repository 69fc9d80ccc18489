#include "cli/run_trace.h"

const struct command runq_latency_command = {
	.name = "runq-latency",
	.summary = "How long do threads wait for a CPU, and because of whom?",
	.example = "--container web -d 10",
	.option_groups = OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_RUNQ),
	.views = {
		[FORMAT_TEXT] = view_runq_text,
		[FORMAT_JSON] = view_runq_json,
	},
};
