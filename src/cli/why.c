#include "base/clock.h"
#include "cli/run_trace.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)

static int run(struct request *request, struct error *err)
{
	if (!request->has_duration && !request->program)
		request->duration_ns = DEFAULT_DURATION_NS;
	return run_trace(request, err);
}

const struct command why_command = {
	.name = "why",
	.summary = "Why is this container slow? Runs for 10 s unless told otherwise.",
	.example = "--pod shop/web -c app",
	.option_groups = OPTIONS_STACKS | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run,
	.probes = 1 << PROBE_PROFILE | 1 << PROBE_OFFCPU | 1 << PROBE_RUNQ | 1 << PROBE_BLOCK | 1 << PROBE_LIMITS,
	.views = {
		[FORMAT_TEXT] = view_why_text,
		[FORMAT_JSON] = view_why_json,
	},
};
