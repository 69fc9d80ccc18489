#include "base/cleanup.h"
#include "base/text.h"
#include "capture/checks.h"
#include "cli/asking.h"
#include "serve/server.h"

/* One line, in one piece, since sessions write too. */
static void log_line(const struct peer *peer, const char *text)
{
	const struct container *container = peer ? peer->container : NULL;
	cleanup_free char *place =
		container ? must_format(" in %s%s%s (%.12s, %s)", container->pod ?: "",
					container->pod ? "/" : "", container->name, container->id,
					container->runtime)
			  : NULL;
	cleanup_free char *line = peer ? must_format("pid %d, uid %u%s: %.1000s", peer->pid,
						     peer->uid, place ?: "", text)
				       : must_copy_string(text);
	cleanup_free char *printable = text_as_printable(line, "");

	dprintf(STDERR_FILENO, "%s\n", printable);
}

static int run(struct request *request, struct error *err)
{
	struct server_options options = { request->socket_path ?: DEFAULT_SOCKET,
					  request->policy_path, demand_from_ask, log_line };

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
