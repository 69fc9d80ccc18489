#include "cli/options.h"

#include <errno.h>
#include <getopt.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "cli/formats.h"

#define DEFAULT_SAMPLE_HZ 99
/* getopt_long() returns this plus the option's index in the table. */
#define FIRST_LONG_CODE 256

struct getopt_tables {
	ARRAY(struct option) longs;
	ARRAY(char) letters;
};

static void release_tables(struct getopt_tables *tables)
{
	array_free(&tables->longs);
	array_free(&tables->letters);
}

static struct getopt_tables make_tables(unsigned int groups)
{
	struct getopt_tables tables = {};

	/* Stop at the first word that is no option, and tell a missing value from an unknown
	 * option. */
	memcpy(array_extend(&tables.letters, 2), "+:", 2);
	for (const struct option_spec *spec = option_specs; spec->name; spec++) {
		if (!(spec->group & groups))
			continue;
		*array_add(&tables.longs) =
			(struct option){ spec->name, spec->argument != NULL, NULL,
					 FIRST_LONG_CODE + (spec - option_specs) };
		if (spec->letter)
			*array_add(&tables.letters) = spec->letter;
		if (spec->letter && spec->argument)
			*array_add(&tables.letters) = ':';
	}
	array_add(&tables.longs);
	array_add(&tables.letters);
	return tables;
}

static const struct option_spec *spec_of(int code)
{
	const struct option_spec *spec = option_specs;

	if (code >= FIRST_LONG_CODE)
		return spec + (code - FIRST_LONG_CODE);
	while (spec->letter != code)
		spec++;
	return spec;
}

static int apply(struct request *request, const struct option_spec *spec, const char *typed,
		 struct error *err)
{
	if (!spec->argument) {
		*((bool *)request + spec->flag_at) = true;
		return 0;
	}

	cleanup_free char *copy = must_copy_string(typed);
	char *value = trim(copy);
	struct error cause = { "the value is empty" };

	if (*value && spec->apply(request, value, &cause) == 0)
		return 0;
	error_format(err, "bad --%s", spec->name);
	if (spec->letter)
		error_append(err, " (-%c)", spec->letter);
	error_append(err, " '%.200s': %s", typed, cause.message);
	return -EINVAL;
}

static int check_together(struct request *request, struct error *err)
{
	if (request->capture.user_only && request->capture.kernel_only)
		return error_set(err, -EINVAL,
				 "--user-only and --kernel-only leave nothing; give one of them");
	if (request->selection.under && !selection_watches(&request->selection))
		return error_set(
			err, -EINVAL,
			"--under narrows --all, --wait, --pod, --label or --image; to trace a cgroup, use --cgroup");
	if (request->selection.under && request->selection.host)
		return error_set(err, -EINVAL,
				 "--host is the whole machine; leave out --under, or use --all");
	if (!request->has_format && request->output_path &&
	    format_of_path(request->command, request->output_path, &request->format, err) < 0)
		return -EINVAL;
	if (request->interval_ns && format_is_one_document(request->format))
		return error_set(err, -EINVAL,
				 "%s holds one result; leave out -i, or use text, json or folded",
				 format_name(request->format));
	return 0;
}

int options_parse(struct request *request, int argc, char **argv, struct error *err)
{
	const struct command *command = request->command;
	cleanup(release_tables) struct getopt_tables tables = make_tables(command->option_groups);
	int word = 1, code;

	request->capture.sample_hz = DEFAULT_SAMPLE_HZ;
	request->selection.max_targets = MAX_TARGETS;
	opterr = 0;
	optind = 0;
	for (;
	     (code = getopt_long(argc, argv, tables.letters.items, tables.longs.items, NULL)) != -1;
	     word = optind) {
		if (code == ':')
			return error_set(err, -EINVAL, "%s needs a value: %s", argv[word],
					 spec_of(optopt)->argument);
		if (code == '?')
			return error_set(err, -EINVAL, "%s has no option %s; see `ctbpf %s --help`",
					 command->name, argv[word], command->name);
		if (apply(request, spec_of(code), optarg, err) < 0)
			return -EINVAL;
	}
	if (word < argc && !(command->option_groups & OPTIONS_SCOPE))
		return error_set(err, -EINVAL, "%s takes no argument, and got '%s'", command->name,
				 argv[word]);
	if (word < argc && word == optind)
		return error_set(
			err, -EINVAL,
			"unexpected '%s'; name a container with --container, or put -- before a program to run",
			argv[word]);
	if (word < argc && optind == argc)
		return error_set(err, -EINVAL, "expected a program after --");
	request->program = optind < argc ? argv + optind : NULL;
	return check_together(request, err);
}

void request_release(struct request *request)
{
	selection_release(&request->selection);
	array_for_each(directory, &request->capture.debug_directories)
		free(*directory);
	array_free(&request->capture.debug_directories);
	free(request->output_path);
}
