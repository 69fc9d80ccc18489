#include "base/clock.h"
#include "cli/options.h"
#include "tests/unit/unit.h"

#define cleanup_invocation cleanup(invocation_release)

/* Blanks separate the words, which last until the next call. */
static int parse(struct invocation *invocation, const struct command *command, const char *line,
		 struct error *err)
{
	static char text[256], *words[32];
	int count = 0;

	snprintf(text, sizeof(text), "%s %s", command->name, line);
	for (char *rest = text; (words[count] = strsep(&rest, " "));)
		count++;
	*invocation = (struct invocation){ .command = command };
	return options_parse(invocation, count, words, err);
}

static struct invocation accepted(const char *line)
{
	struct invocation invocation;
	struct error err = {};

	if (parse(&invocation, &profile_command, line, &err) < 0)
		fail_msg("%s: %s", line, err.message);
	return invocation;
}

static void assert_refused(const struct command *command, const char *line, const char *message)
{
	cleanup_invocation struct invocation invocation = {};
	struct error err = {};

	assert_int_equal(parse(&invocation, command, line, &err), -EINVAL);
	assert_contains(err.message, message);
}

static enum format format_of(const char *line)
{
	cleanup_invocation struct invocation invocation = accepted(line);

	return invocation.format;
}

TEST(scopes_repeat_and_add_up)
{
	cleanup_invocation struct invocation invocation =
		accepted("-cweb --cgroup=/a,b -p 1,,2 -d 500ms -F 999");
	const struct selector expected[] = { { SELECT_CONTAINER, "web" },
					     { SELECT_CGROUP, "/a,b" },
					     { SELECT_PID, "1" },
					     { SELECT_PID, "2" } };

	assert_int_equal(invocation.selection.selectors.count, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_int_equal(invocation.selection.selectors.items[i].kind, expected[i].kind);
		assert_string_equal(invocation.selection.selectors.items[i].text, expected[i].text);
	}
	assert_int_equal(invocation.duration_ns, 500 * NS_PER_MS);
	assert_int_equal(invocation.capture.sample_hz, 999);
	assert_null(invocation.program);
}

TEST(all_after_the_dashes_is_the_programs)
{
	cleanup_invocation struct invocation invocation = accepted("-d 1 -- ls -d --help");

	assert_string_equal(invocation.program[0], "ls");
	assert_string_equal(invocation.program[2], "--help");
	assert_null(invocation.program[3]);
	assert_false(invocation.wants_help);
	assert_int_equal(invocation.capture.sample_hz, 99);
}

TEST(the_extension_picks_the_format_unless_one_is_given)
{
	assert_int_equal(format_of("-o a.JSON"), FORMAT_JSON);
	assert_int_equal(format_of("-o a.json.folded"), FORMAT_FOLDED);
	assert_int_equal(format_of("-o a.json/b"), FORMAT_TEXT);
	assert_int_equal(format_of("-o a.json -o -"), FORMAT_TEXT);
	assert_int_equal(format_of("--format text -o a.json"), FORMAT_TEXT);
	assert_int_equal(format_of("-o a.svg"), FORMAT_SVG);
	assert_int_equal(format_of("-o a.pb.gz"), FORMAT_PPROF);
	assert_refused(&syscall_latency_command, "-o a.folded", "are: text, json");
}

TEST(a_format_that_holds_one_result_takes_no_interval)
{
	assert_refused(&profile_command, "-i 1 --format svg", "leave out -i");
	assert_refused(&profile_command, "-o a.prof -i 1", "leave out -i");
	assert_int_equal(format_of("-i 1 -o a.svg --format folded"), FORMAT_FOLDED);
}

TEST(a_bad_value_is_quoted_with_what_was_expected)
{
	assert_refused(&profile_command, "-F 0",
		       "bad --frequency (-F) '0': expected a whole number");
	assert_refused(&profile_command, "-d 0", "above zero");
	assert_refused(&profile_command, "-i 1ms", "10ms");
	assert_refused(&profile_command, "-p 1,x", "'1,x'");
	assert_refused(&profile_command, "-p ,", "empty");
	assert_refused(&profile_command, "--container=", "empty");
	assert_refused(&profile_command, "--ring-size 2G", "4K to 1G");
	assert_refused(&profile_command, "--format xml", "text, json, folded");
	assert_refused(&syscall_latency_command, "--syscall read,fsnyc", "did you mean fsync?");
}

TEST(a_misplaced_word_is_named)
{
	assert_refused(&profile_command, "-d 1 web", "unexpected 'web'");
	assert_refused(&profile_command, "-c web -d", "-d needs a value");
	assert_refused(&profile_command, "-c web --", "expected a program");
	assert_refused(&profile_command, "-c web --errors", "no option --errors");
	assert_refused(&profile_command, "--user-only --kernel-only", "leave nothing");
	assert_refused(&doctor_command, "web", "takes no argument");
}

TEST(no_command_has_two_options_of_one_name)
{
	for (const struct command *const *command = commands; *command; command++)
		for (const struct option_spec *a = option_specs; a->name; a++)
			for (const struct option_spec *b = option_specs; b < a; b++) {
				if (!(a->group & (*command)->option_groups) ||
				    !(b->group & (*command)->option_groups))
					continue;
				assert_string_not_equal(a->name, b->name);
				assert_true(!a->letter || a->letter != b->letter);
			}
}

RUN_TESTS(cmocka_unit_test(scopes_repeat_and_add_up),
	  cmocka_unit_test(all_after_the_dashes_is_the_programs),
	  cmocka_unit_test(the_extension_picks_the_format_unless_one_is_given),
	  cmocka_unit_test(a_format_that_holds_one_result_takes_no_interval),
	  cmocka_unit_test(a_bad_value_is_quoted_with_what_was_expected),
	  cmocka_unit_test(a_misplaced_word_is_named),
	  cmocka_unit_test(no_command_has_two_options_of_one_name))
