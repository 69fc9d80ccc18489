#include "cli/run_trace.h"

const struct command block_latency_command = {
	.name = "block-latency",
	.summary = "How slow is the disk for this container?",
	.example = "--container db --device nvme0n1 -d 10",
	.option_groups = OPTIONS_BLOCK | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_BLOCK),
	.views = {
		[FORMAT_TEXT] = view_block_text,
		[FORMAT_JSON] = view_block_json,
	},
};
