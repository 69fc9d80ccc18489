#include "base/clock.h"
#include "cli/pages.h"
#include "cli/run_trace.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)

static int run(struct invocation *invocation, struct error *err)
{
	if (!invocation->has_duration && !invocation->program)
		invocation->duration_ns = DEFAULT_DURATION_NS;
	return (invocation->format == FORMAT_HTML ? page_of_trace : run_trace)(invocation, err);
}

const struct command why_command = {
	.name = "why",
	.summary = "Why is this container slow? Runs for 10 s unless told otherwise.",
	.example = "--pod shop/web -c app",
	.option_groups = OPTIONS_STACKS | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run,
	.probes = PROBE_BIT(PROBE_PROFILE) | PROBE_BIT(PROBE_OFFCPU) | PROBE_BIT(PROBE_RUNQ) | PROBE_BIT(PROBE_BLOCK) | PROBE_BIT(PROBE_LIMITS) | PROBE_BIT(PROBE_EXITS) | PROBE_BIT(PROBE_NET),
	.optional_probes = PROBE_BIT(PROBE_NET),
	.accounts_for_all_time = true,
	.views = {
		[FORMAT_TEXT] = view_why_text,
		[FORMAT_JSON] = view_why_json,
	},
	.other_formats = 1U << FORMAT_HTML,
};
