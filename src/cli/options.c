#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "cli/formats.h"
#include "scope/name_lists.h"
#include "symbols/store.h"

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

static struct getopt_tables make_tables(unsigned int groups, bool takes_arguments)
{
	struct getopt_tables tables = {};

	/* "+" stops at the first word that is no option. ":" tells a missing value from a wrong
	 * name. */
	if (!takes_arguments)
		*array_add(&tables.letters) = '+';
	*array_add(&tables.letters) = ':';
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

static const struct option_spec *spec_of(int code, unsigned int groups)
{
	const struct option_spec *spec = option_specs;

	if (code >= FIRST_LONG_CODE)
		return spec + (code - FIRST_LONG_CODE);
	while (spec->letter != code || !(spec->group & groups))
		spec++;
	return spec;
}

int expect_count(const char *value, uint64_t max, uint64_t *count, struct error *err)
{
	if (!parse_count(value, 1, max, count))
		return error_set(err, -EINVAL, "expected a whole number from 1 to %" PRIu64, max);
	return 0;
}

int expect_time(const char *value, uint64_t *time_ns, struct error *err)
{
	if (!parse_duration(value, time_ns) || !*time_ns)
		return error_set(err, -EINVAL,
				 "expected a time above zero, such as 10, 0.5, 500ms, 2m or 1m30s");
	return 0;
}

static int set_field(struct invocation *invocation, const struct option_spec *spec,
		     const char *value, struct error *err)
{
	void *field = (char *)invocation + spec->field_at;

	if (spec->kind == FIELD_TIME)
		return expect_time(value, field, err);
	if (spec->kind == FIELD_COUNT)
		return expect_count(value, spec->max, field, err);
	free(*(char **)field);
	*(char **)field = must_copy_string(value);
	return 0;
}

int options_apply(struct invocation *invocation, const struct option_spec *spec, const char *typed,
		  struct error *err)
{
	invocation->given_groups |= spec->group;
	*array_add(&invocation->given) =
		(struct given_option){ spec, spec->argument ? typed : NULL };
	if (!spec->argument) {
		*((bool *)invocation + spec->field_at) = true;
		return 0;
	}

	cleanup_free char *copy = must_copy_string(typed);
	char *value = trim(copy);
	struct error cause = { "the value is empty" };

	if (*value && (spec->apply ? spec->apply(invocation, value, &cause)
				   : set_field(invocation, spec, value, &cause)) == 0)
		return 0;
	error_format(err, "bad --%s", spec->name);
	if (spec->letter)
		error_append(err, " (-%c)", spec->letter);
	error_append(err, " '%.200s': %s", typed, cause.message);
	return -EINVAL;
}

static int check_together(struct invocation *invocation, struct error *err)
{
	if (invocation->capture.user_only && invocation->capture.kernel_only)
		return error_set(err, -EINVAL,
				 "--user-only and --kernel-only leave nothing; give one of them");
	if (invocation->selection.under && !selection_watches(&invocation->selection) &&
	    !name_lists_may_have_pattern(&invocation->selection) &&
	    !invocation->selection.wants_parts &&
	    ((invocation->command != &export_command && invocation->command != &top_command) ||
	     invocation->selection.selectors.count))
		return error_set(
			err, -EINVAL,
			"--under narrows --all, --wait, --pod, --label, --image or --by container; to trace a cgroup, use --cgroup");
	if (invocation->selection.under && invocation->selection.host)
		return error_set(err, -EINVAL,
				 "--host is the whole machine; leave out --under, or use --all");
	if (moments_check_order(&invocation->range, err) < 0)
		return -EINVAL;
	if (!invocation->has_format && invocation->output_path &&
	    invocation->command->option_groups & OPTIONS_OUTPUT &&
	    format_of_path(invocation->command, invocation->output_path, &invocation->format, err) <
		    0)
		return -EINVAL;
	if (invocation->interval_ns && format_is_one_document(invocation->format))
		return error_set(err, -EINVAL,
				 "%s holds one result; leave out -i, or use text, json or folded",
				 format_name(invocation->format));
	return 0;
}

static char *default_store(void)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");

	if (cache && *cache == '/')
		return must_format("%s/ctbpf", cache);
	return home && *home ? must_format("%s/.cache/ctbpf", home) : NULL;
}

void invocation_init(struct invocation *invocation, const struct command *command)
{
	invocation->command = command;
	invocation->capture.sample_hz = DEFAULT_SAMPLE_HZ;
	invocation->selection.max_targets = MAX_TARGETS;
	invocation->capture.stacks.store = default_store();
	invocation->capture.stacks.store_size = DEFAULT_STORE_SIZE;
	if (command == &record_command)
		invocation->output_path = must_copy_string(DEFAULT_RECORDING);
}

int options_parse(struct invocation *invocation, int argc, char **argv, struct error *err)
{
	const struct command *command = invocation->command;
	unsigned int groups = command->option_groups | OPTIONS_HELP;
	cleanup(release_tables) struct getopt_tables tables =
		make_tables(groups, command->arguments);
	int word = 1, code;

	invocation_init(invocation, command);
	opterr = 0;
	optind = 0;
	for (;
	     (code = getopt_long(argc, argv, tables.letters.items, tables.longs.items, NULL)) != -1;
	     word = optind) {
		/* Words that are no options may have been passed over. */
		while (word < argc - 1 && (argv[word][0] != '-' || !argv[word][1]))
			word++;
		if (code == ':')
			return error_set(err, -EINVAL, "%s needs a value: %s", argv[word],
					 spec_of(optopt, groups)->argument);
		if (code == '?')
			return error_set(err, -EINVAL, "%s has no option %s; see `ctbpf %s --help`",
					 command->name, argv[word], command->name);
		if (options_apply(invocation, spec_of(code, groups), optarg, err) < 0)
			return -EINVAL;
	}
	if (command->arguments) {
		invocation->arguments = argv + optind;
		return check_together(invocation, err);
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
	invocation->program = optind < argc ? argv + optind : NULL;
	return check_together(invocation, err);
}

bool options_has(const struct invocation *invocation, const char *name)
{
	array_for_each(option, &invocation->given)
		if (strcmp(option->spec->name, name) == 0)
			return true;
	return false;
}

void options_imply(struct invocation *invocation, const char *name, const char *value)
{
	const struct option_spec *spec = option_specs;
	unsigned int given_groups = invocation->given_groups;

	while (strcmp(spec->name, name) != 0 || !(spec->group & invocation->command->option_groups))
		spec++;
	if (!options_has(invocation, name))
		options_apply(invocation, spec, value, &(struct error){});
	invocation->given_groups = given_groups;
}

void options_default_to_all(struct invocation *invocation, bool is_served)
{
	struct selection *selection = &invocation->selection;

	/* A client of `serve` gets its own, as with any command. */
	selection->all |= !selection->selectors.count && !selection->host && !invocation->program &&
			  !is_served;
}

void options_add_probes(struct capture_options *options, const struct command *command)
{
	options->probes |= command->probes;
	options->needed_probes |= command->probes & ~command->optional_probes;
	options->accounts_for_all_time |= command->accounts_for_all_time;
}

int options_choose_probes(struct invocation *invocation, const struct command *fallback,
			  struct error *err)
{
	struct capture_options *options = &invocation->capture;
	unsigned int groups = 0;

	if (!invocation->chosen.count)
		*array_add(&invocation->chosen) = fallback;
	array_for_each(command, &invocation->chosen) {
		options_add_probes(options, *command);
		groups |= (*command)->option_groups;
	}
	/* `why` takes samples too, so -F applies to it. */
	if (options->probes & PROBE_BIT(PROBE_PROFILE))
		groups |= OPTIONS_PROFILE;
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->probes && (*command)->option_groups & invocation->given_groups &
						  OPTIONS_OF_PROBES & ~groups)
			return error_set(err, -EINVAL,
					 "an option of %s was given; add that to --with",
					 (*command)->name);
	if (options->accounts_for_all_time &&
	    (options->user_only || options->kernel_only || options->min_blocked_ns ||
	     options->blocked_states || options->devices[0] || options->port_count))
		return error_set(
			err, -EINVAL,
			"why accounts for all time, so it does not go with --user-only, --kernel-only, --min, --state, --device or --port");
	return 0;
}

void invocation_release(struct invocation *invocation)
{
	selection_release(&invocation->selection);
	array_for_each(directory, &invocation->capture.stacks.debug_directories)
		free(*directory);
	array_free(&invocation->capture.stacks.debug_directories);
	free(invocation->output_path);
	free(invocation->capture.stacks.store);
	array_free(&invocation->chosen);
	array_free(&invocation->given);
	free(invocation->folder_path);
	moments_release(&invocation->range);
	moments_release(&invocation->before);
	moments_release(&invocation->after);
	free(invocation->socket_path);
	free(invocation->policy_path);
	free(invocation->listen);
}

void options_prepare_recording(struct invocation *invocation)
{
	if (!invocation->has_grouping) {
		invocation->capture.split = SPLIT_THREAD;
		invocation->capture.keeps_io_whole = true;
	}
	invocation->capture.stacks.wants_addresses = true;
}
