#include "base/clock.h"
#include "cli/run_trace.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)

static int run(struct request *request, struct error *err)
{
	static const enum probe_kind others[] = { PROBE_PROFILE, PROBE_OFFCPU, PROBE_RUNQ,
						  PROBE_BLOCK };

	for (size_t i = 0; i < COUNT_OF(others); i++)
		request->capture.probes[others[i]] = true;
	request->capture.accounts_for_all_time = true;
	if (!request->duration_ns && !request->program)
		request->duration_ns = DEFAULT_DURATION_NS;
	return run_trace(request, err);
}

const struct command why_command = {
	.name = "why",
	.summary = "Why is this container slow? Runs for 10 s unless told otherwise.",
	.example = "--pod shop/web -c app",
	.option_groups = OPTIONS_STACKS | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run,
	.probe = PROBE_LIMITS,
	.views = {
		[FORMAT_TEXT] = view_why_text,
		[FORMAT_JSON] = view_why_json,
	},
};
