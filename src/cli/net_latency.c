#include "cli/run_trace.h"

const struct command net_latency_command = {
	.name = "net-latency",
	.summary = "How fast does it answer, and which peer is slow?",
	.example = "--container web --port 8080,5432 --slower-than 100ms -d 10",
	.option_groups = OPTIONS_NET | OPTIONS_SLOW | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_NET),
	.views = {
		[FORMAT_TEXT] = view_net_text,
		[FORMAT_JSON] = view_net_json,
	},
};
