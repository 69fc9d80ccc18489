#include "cli/commands.h"

#include "base/cleanup.h"
#include "base/ending.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/options.h"
#include "cli/progress.h"

// clang-format off
const struct command *const commands[] = {
	&why_command,
	&top_command,
	&list_command,
	&profile_command,
	&offcpu_command,
	&syscall_latency_command,
	&net_latency_command,
	&runq_latency_command,
	&block_latency_command,
	&stat_command,
	&record_command,
	&report_command,
	&diff_command,
	&store_command,
	&serve_command,
	&export_command,
	&doctor_command,
	NULL,
};
// clang-format on

const struct command *command_named(const char *name)
{
	cleanup_free char *spelled = must_copy_string(name);

	for (char *underscore; (underscore = strchr(spelled, '_'));)
		*underscore = '-';
	for (const struct command *const *command = commands; *command; command++)
		if (strcasecmp((*command)->name, spelled) == 0)
			return *command;
	return NULL;
}

static const struct command *find_command(const char *name, struct error *err)
{
	if (command_named(name))
		return command_named(name);
	error_format(err, "unknown command '%s'; the commands are:", name);
	for (const struct command *const *command = commands; *command; command++)
		error_append(err, "%s %s", command == commands ? "" : ",", (*command)->name);
	return NULL;
}

static int watch_signals(const struct command *command, struct error *err)
{
	/* It does so itself, since a thread would keep the capabilities that it gives up. */
	if (command == &serve_command)
		return 0;
	/* Before all else, so that a signal during start-up still gives a result. */
	return command->option_groups & OPTIONS_TRACE ? ending_watch_patiently(err)
						      : ending_watch(err);
}

static int run(int argc, char **argv, struct error *err)
{
	cleanup(invocation_release) struct invocation invocation = {};

	if (argc < 2) {
		help_print_overview(stderr);
		return STATUS_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0 ||
	    strcmp(argv[1], "version") == 0)
		return puts("ctbpf " VERSION) < 0;
	/* For the manual page, docs/commands.md and the shells' completion. */
	if (strcmp(argv[1], "--manual") == 0 || strcmp(argv[1], "--manual=markdown") == 0) {
		manual_print(stdout, strchr(argv[1], '='));
		return STATUS_OK;
	}
	if (strcmp(argv[1], "--complete") == 0) {
		complete(argc - 2, argv + 2);
		return STATUS_OK;
	}
	if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
	    strcmp(argv[1], "-h") == 0) {
		if (argc == 2) {
			help_print_overview(stdout);
			return STATUS_OK;
		}
		invocation.command = find_command(argv[2], err);
		invocation.wants_help = true;
	} else {
		invocation.command = find_command(argv[1], err);
		if (invocation.command && options_parse(&invocation, argc - 1, argv + 1, err) < 0)
			return STATUS_USAGE;
	}
	if (!invocation.command)
		return STATUS_USAGE;
	if (invocation.wants_help) {
		help_print_command(stdout, invocation.command);
		return STATUS_OK;
	}
	if (watch_signals(invocation.command, err) < 0)
		return invocation.program ? STATUS_TRACER_FAILED : STATUS_FAILURE;
	return invocation.command->run(&invocation, err);
}

void print_notice(const char *message)
{
	cleanup_free char *copy = must_copy_string(message);

	progress_clear();
	fputs("ctbpf: ", stderr);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		cleanup_free char *text = text_as_printable(line, "");

		fprintf(stderr, "%s\n", text);
	}
}

int cli_main(int argc, char **argv)
{
	struct error err = {};
	int status = run(argc, argv, &err);

	progress_clear();
	if (*err.message)
		print_notice(err.message);
	return status;
}
