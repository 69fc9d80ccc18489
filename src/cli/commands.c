#include "cli/commands.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/options.h"

// clang-format off
const struct command *const commands[] = {
	&why_command,
	&list_command,
	&profile_command,
	&offcpu_command,
	&syscall_latency_command,
	&runq_latency_command,
	&block_latency_command,
	&stat_command,
	&doctor_command,
	NULL,
};
// clang-format on

static const struct command *find_command(const char *name, struct error *err)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp((*command)->name, name) == 0)
			return *command;
	error_format(err, "unknown command '%s'; the commands are:", name);
	for (const struct command *const *command = commands; *command; command++)
		error_append(err, "%s %s", command == commands ? "" : ",", (*command)->name);
	return NULL;
}

static int run(int argc, char **argv, struct error *err)
{
	cleanup(request_release) struct request request = {};

	if (argc < 2) {
		help_print_overview(stderr);
		return STATUS_USAGE;
	}
	if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
	    strcmp(argv[1], "-h") == 0) {
		if (argc == 2) {
			help_print_overview(stdout);
			return STATUS_OK;
		}
		request.command = find_command(argv[2], err);
		request.wants_help = true;
	} else {
		request.command = find_command(argv[1], err);
		if (request.command && options_parse(&request, argc - 1, argv + 1, err) < 0)
			return STATUS_USAGE;
	}
	if (!request.command)
		return STATUS_USAGE;
	if (request.wants_help) {
		help_print_command(stdout, request.command);
		return STATUS_OK;
	}
	return request.command->run(&request, err);
}

/* A message may quote what a container chose. */
static void print_error(struct error *err)
{
	fputs("ctbpf: ", stderr);
	for (char *rest = err->message, *line; (line = strsep(&rest, "\n"));) {
		cleanup_free char *text = text_as_printable(line, "");

		fprintf(stderr, "%s\n", text);
	}
}

int cli_main(int argc, char **argv)
{
	struct error err = {};
	int status = run(argc, argv, &err);

	if (*err.message)
		print_error(&err);
	return status;
}
