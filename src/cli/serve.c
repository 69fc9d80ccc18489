#include "base/cleanup.h"
#include "base/text.h"
#include "kernel/checks.h"
#include "cli/server_request.h"
#include "serve/server.h"

/* One line, in one piece, since sessions write too. */
static void log_line(const struct caller *caller, const char *text)
{
	const struct container *container = caller ? caller->container : NULL;
	cleanup_free char *place =
		container ? must_format(" in %s%s%s (%.12s, %s)", container->pod ?: "",
					container->pod ? "/" : "", container->name, container->id,
					container->runtime)
			  : NULL;
	cleanup_free char *line = caller ? must_format("pid %d, uid %u%s: %.1000s", caller->pid,
						       caller->uid, place ?: "", text)
					 : must_copy_string(text);
	cleanup_free char *printable = text_as_printable(line, "");

	dprintf(STDERR_FILENO, "%s\n", printable);
}

static int run(struct invocation *invocation, struct error *err)
{
	struct server_options options = { invocation->socket_path ?: DEFAULT_SOCKET,
					  invocation->policy_path, trace_spec_from_request,
					  log_line };

	return checks_require_access(err) < 0 || checks_explain_failure(err) ||
			       server_run(&options, err) < 0
		       ? STATUS_FAILURE
		       : STATUS_OK;
}

const struct command serve_command = {
	.name = "serve",
	.summary = "Let containers and ordinary users trace themselves.",
	.option_groups = OPTIONS_SERVE,
	.run = run,
};
