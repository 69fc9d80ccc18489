#include "cli/manual.h"

#include "base/cleanup.h"
#include "base/version.h"
#include "cli/formats.h"
#include "cli/help.h"
#include "cli/options.h"
#include "diagnosis/rule.h"
#include "serve/policy.h"
#include "serve/protocol.h"

#define COMMON_GROUPS (OPTIONS_SCOPE | OPTIONS_TRACE)

struct page {
	FILE *file;
	bool in_markdown;
	bool is_in_list;
};

static void put_text(const struct page *page, const char *text)
{
	for (; *text; text++) {
		if (*text == (page->in_markdown ? '|' : '-'))
			fputc('\\', page->file);
		if (*text != '`' || page->in_markdown)
			fputc(*text, page->file);
	}
}

static void put_block(struct page *page, const char *in_markdown, const char *in_roff,
		      const char *text)
{
	page->is_in_list = false;
	fputs(page->in_markdown ? in_markdown : in_roff, page->file);
	put_text(page, text);
	fputc('\n', page->file);
}

#define put_section(page, title) put_block(page, "\n## ", ".SH ", title)
#define put_paragraph(page, text) put_block(page, "\n", ".PP\n", text)

static void put_item(struct page *page, const char *term, const char *meaning)
{
	if (page->in_markdown && !page->is_in_list)
		fputs("\n| | |\n| --- | --- |\n", page->file);
	page->is_in_list = true;
	fputs(page->in_markdown ? "| `" : ".TP\n.B ", page->file);
	put_text(page, term);
	fputs(page->in_markdown ? "` | " : "\n\\&", page->file);
	put_text(page, meaning);
	fputs(page->in_markdown ? " |\n" : "\n", page->file);
}

static void put_options(struct page *page, unsigned int groups, unsigned int but)
{
	for (const struct option_spec *spec = option_specs; spec->name; spec++) {
		cleanup_free char *term =
			must_format("%s--%s%s%s",
				    spec->letter ? (char[]){ '-', spec->letter, ',', ' ', 0 } : "",
				    spec->name, spec->argument ? " " : "", spec->argument ?: "");

		if (spec->group & groups && !(spec->group & but))
			put_item(page, term, spec->help);
	}
}

static void put_command(struct page *page, const struct command *command)
{
	bool traces = command->option_groups & OPTIONS_SCOPE;
	cleanup_free char *title = must_format("%s%s%s", command->name, traces || command->arguments ? " " : "", traces ? "[SCOPE]" : command->arguments ?: "");
	cleanup_free char *example =
		must_format("Example: `ctbpf %s %s`", command->name, command->example ?: "");
	struct error formats = { "Formats:" };

	put_block(page, "\n### ", ".SS ", title);
	put_paragraph(page, command->summary);
	put_options(page, command->option_groups, traces ? COMMON_GROUPS : 0);
	for (int format = 0; format < FORMAT_COUNT; format++)
		if (command_has_format(command, format))
			error_append(&formats, "%s %s", format ? "," : "", format_name(format));
	if (command->option_groups & OPTIONS_OUTPUT)
		put_paragraph(page, formats.message);
	if (command->example)
		put_paragraph(page, example);
}

static void put_ending(struct page *page)
{
	put_section(page, "EXIT STATUS");
	put_item(page, "0, 1, 2", "success, failure, wrong usage");
	put_item(
		page, "125",
		"ctbpf failed, and was given a program; otherwise that program's status is passed on");
	put_section(page, "ENVIRONMENT");
	put_item(page, "CTBPF_HOST_ROOT",
		 "in a container, where to read the runtimes' state: /proc/1/root");
	put_item(page, "CTBPF_SOCKET", "as --socket");
	put_item(page, "DEBUGINFOD_URLS", "servers to get debug files from");
	put_item(page, "NO_COLOR", "if not empty, no colour");
	put_item(page, "XDG_CACHE_HOME", "the build-id store is its folder ctbpf");
	put_section(page, "FILES");
	put_item(page, DEFAULT_SOCKET, "is tried by a ctbpf that has no privilege to trace");
	put_item(page, DEFAULT_POLICY, "what the clients of serve may do");
}

void manual_print(FILE *file, bool in_markdown)
{
	struct page page = { .file = file, .in_markdown = in_markdown };

	fputs(in_markdown
		      ? "# Commands\n\nThis is the manual page. `make docs` writes it from the tables in `src/cli`.\n"
		      : ".TH CTBPF 1 \"\" \"ctbpf " VERSION
			"\"\n.SH NAME\nctbpf \\- find out why a container is slow\n",
	      file);
	put_section(&page, "SYNOPSIS");
	put_paragraph(&page, "`ctbpf COMMAND " TRACE_SYNOPSIS "`");
	put_paragraph(
		&page,
		"Results go to standard output, and all else to standard error. A line that starts with `Tracing` says that the probes are live. The first SIGINT or SIGTERM ends a trace and prints its result. A second one ends ctbpf within a second, whatever it is waiting for, and kills the program after --; the result may then be missing or cut short. A repeat within 50 ms, such as `timeout` sends, counts as the same signal. A command that does not trace ends at the first. `ctbpf --version` gives the version.");
	put_paragraph(
		&page,
		"A TIME is a number of seconds, or has units from ns to d, largest first: 0.5, 500ms, 2mins, 1m30s. A SIZE is a number of bytes, or has a unit from K to T: 64K, 500Mi, 1.5GB. All its units are powers of 1024, however they are spelled.");
	put_section(&page, "SCOPE");
	put_paragraph(
		&page,
		"These repeat and add up. With none, a program after -- is traced, or else the container that ctbpf runs in.");
	put_options(&page, OPTIONS_SCOPE, 0);
	put_section(&page, "OPTIONS OF EVERY COMMAND THAT HAS A SCOPE");
	put_options(&page, OPTIONS_TRACE, 0);
	put_section(&page, "COMMANDS");
	for (const struct command *const *command = commands; *command; command++)
		put_command(&page, *command);
	put_section(&page, "RULES OF WHY");
	put_paragraph(
		&page,
		"Each finding of `why` comes from one of these rules, whose names are stable.");
	for (const struct rule *const *rule = rules; *rule; rule++)
		put_item(&page, (*rule)->name, (*rule)->meaning);
	put_ending(&page);
}
