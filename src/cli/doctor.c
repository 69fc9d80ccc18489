#include "base/cleanup.h"
#include "kernel/checks.h"
#include "cli/destination.h"

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(destination_close) struct destination destination = {};
	struct check checks[CHECK_COUNT];

	if (destination_open(&destination, invocation, err) < 0 ||
	    destination_claim(&destination, err) < 0)
		return STATUS_FAILURE;
	checks_run(checks);
	if (invocation->format == FORMAT_JSON)
		view_checks_json(checks, CHECK_COUNT, &destination.output);
	else
		view_checks_text(checks, CHECK_COUNT, &destination.output);
	return destination_flush(&destination, err) < 0 || !checks_pass(checks, CHECK_COUNT)
		       ? STATUS_FAILURE
		       : STATUS_OK;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Will it work on this machine, and if not, what must I change?",
	.option_groups = OPTIONS_OUTPUT,
	.run = run,
};
