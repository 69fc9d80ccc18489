#include "cli/help.h"

#include "cli/formats.h"
#include "cli/options.h"

#define HELP_COLUMN 30

void help_print_overview(FILE *file)
{
	fputs("Usage: ctbpf COMMAND " TRACE_SYNOPSIS
	      "\n\nFinds out why a container is slow.\n\nCommands:\n",
	      file);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(file, "  %-17s%s\n", (*command)->name, (*command)->summary);
	fputs("\n`ctbpf COMMAND --help` lists a command's options, and `ctbpf --version` gives the version.\n",
	      file);
}

static void print_options(FILE *file, const char *title, unsigned int groups)
{
	fprintf(file, "\n%s:\n", title);
	for (const struct option_spec *spec = option_specs; spec->name; spec++) {
		if (!(spec->group & groups))
			continue;

		int used = spec->letter ? fprintf(file, "  -%c, ", spec->letter)
					: fprintf(file, "      ");

		used += fprintf(file, "--%s %s", spec->name, spec->argument ?: "");
		if (used >= HELP_COLUMN) {
			fputc('\n', file);
			used = 0;
		}
		fprintf(file, "%*s%s\n", HELP_COLUMN - used, "", spec->help);
	}
}

static void print_formats(FILE *file, const struct command *command)
{
	fputs("\nFormats:", file);
	for (int format = 0; format < FORMAT_COUNT; format++)
		if (command_has_format(command, format))
			fprintf(file, "%s %s", format ? "," : "", format_name(format));
	fputc('\n', file);
}

void help_print_command(FILE *file, const struct command *command)
{
	bool traces = command->option_groups & OPTIONS_SCOPE;

	fprintf(file, "Usage: ctbpf %s %s%s%s\n\n%s\n", command->name, command->arguments ?: "",
		command->arguments ? " " : "", traces ? TRACE_SYNOPSIS : "[OPTIONS]",
		command->summary);
	if (traces) {
		print_options(file, "Scope (these repeat and add up)", OPTIONS_SCOPE);
		fprintf(file, "%-*s%s\n", HELP_COLUMN, "  -- PROGRAM ARGS...",
			"trace it; with a scope, trace for as long as it runs");
	}
	print_options(file, "Options", (command->option_groups & ~OPTIONS_SCOPE) | OPTIONS_HELP);
	if (command->option_groups & OPTIONS_OUTPUT)
		print_formats(file, command);
	if (command->example)
		fprintf(file, "\nExample: %sctbpf %s %s\n", traces ? "sudo " : "", command->name,
			command->example);
}
