#include "cli/complete.h"

#include "base/cleanup.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/formats.h"
#include "cli/list.h"
#include "cli/options.h"

/* A container chooses its name, and a shell is about to put it on a command line. */
static void offer(const char *typed, const char *before, const char *word)
{
	cleanup_free char *whole = must_format("%s%s", before, word);

	if (*word && text_is_plain_word(word) && after_prefix(whole, typed))
		puts(whole);
}

static void offer_choices(const char *typed, const char *choices)
{
	cleanup_free char *copy = must_copy_string(choices);

	for (char *rest = copy, *choice; (choice = strsep(&rest, "| "));)
		if (*choice >= 'a' && *choice <= 'z')
			offer(typed, "", choice);
}

static void offer_commands(const char *typed, bool only_probes)
{
	const char *comma = strrchr(typed, ',');
	cleanup_free char *before = must(strndup(typed, comma ? comma + 1 - typed : 0));

	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->probes || !only_probes)
			offer(typed, before, (*command)->name);
}

static void offer_containers(const char *typed, enum target_string which)
{
	cleanup(listing_release) struct listing listing = {};
	struct error ignored;

	listing_fetch(&listing, &(struct invocation){ .command = &list_command }, &ignored);
	array_for_each(listed, &listing.containers)
		offer(typed, "", listed->target.strings[which]);
}

static void offer_values(const char *typed, const struct command *command,
			 const struct option_spec *spec)
{
	if (strcmp(spec->name, "container") == 0 || strcmp(spec->name, "exclude") == 0)
		offer_containers(typed, TARGET_NAME);
	else if (strcmp(spec->name, "pod") == 0 || strcmp(spec->name, "image") == 0)
		offer_containers(typed, strcmp(spec->name, "pod") == 0 ? TARGET_POD : TARGET_IMAGE);
	else if (after_prefix(spec->argument, "COMMAND"))
		offer_commands(typed, true);
	else if (strstr(spec->argument, "FILE") || strstr(spec->argument, "DIR") ||
		 strstr(spec->argument, "PATH") || strstr(spec->argument, "CGROUP"))
		puts(":files");
	else
		offer_choices(typed, spec->argument);
	for (int format = 0; strcmp(spec->name, "format") == 0 && format < FORMAT_COUNT; format++)
		if (command_has_format(command, format))
			offer(typed, "", format_name(format));
}

void complete(int count, char **words)
{
	const struct command *command = count > 1 ? command_named(words[0]) : NULL;
	const char *typed = count ? words[count - 1] : "";

	if (!command) {
		offer_commands(typed, false);
		return;
	}
	for (int i = 1; i < count - 1; i++) {
		if (strcmp(words[i], "--") == 0) {
			puts(":files");
			return;
		}
	}

	const char *previous = words[count - 2];
	unsigned int groups = command->option_groups | OPTIONS_HELP;

	for (const struct option_spec *spec = option_specs; spec->name; spec++) {
		if (spec->group & groups && spec->argument &&
		    (strcmp(after_prefix(previous, "--") ?: "", spec->name) == 0 ||
		     (spec->letter && strcmp(previous, (char[]){ '-', spec->letter, 0 }) == 0))) {
			offer_values(typed, command, spec);
			return;
		}
	}
	if (*typed != '-' && command->arguments && count == 2 && strchr(command->arguments, '|'))
		offer_choices(typed, command->arguments);
	else if (*typed != '-' && command->arguments)
		puts(":files");
	else
		for (const struct option_spec *spec = option_specs; spec->name; spec++)
			if (spec->group & groups)
				offer(typed, "--", spec->name);
}
