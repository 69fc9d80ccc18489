#include "base/clock.h"
#include "serve/policy.h"
#include "tests/unit/unit.h"

#define cleanup_policy cleanup(policy_release)

static const struct container web = { .id = "0123456789abcdef",
				      .name = "web",
				      .pod = "shop/front",
				      .labels = { (char *[]){ "team=ops" }, 1, 1 } };

static struct policy parse(const char *text)
{
	struct policy policy = {};
	struct error err = {};

	if (policy_parse(&policy, text, strlen(text), "policy", &err) < 0)
		fail_msg("%s", err.message);
	return policy;
}

static uint64_t value_of(const struct policy *policy, const struct container *container, uid_t uid,
			 enum setting setting)
{
	return policy_rules(policy, container, uid).values[setting].number;
}

TEST(the_first_section_that_fits_lies_over_the_default)
{
	cleanup_policy struct policy policy = parse(
		"[container db]\nall = host\n[label team=ops]\nblock-latency = host\nall = none\n[pod shop/*]\nall = host\nmax-traces = 9\n[default]\nmax-duration = 2m\nstat = none\n");

	assert_int_equal(value_of(&policy, &web, 0, SETTING_BLOCK), REACH_HOST);
	assert_int_equal(value_of(&policy, &web, 0, SETTING_PROFILE), REACH_NONE);
	assert_int_equal(value_of(&policy, &web, 0, SETTING_MAX_TRACES), 4);
	assert_int_equal(value_of(&policy, &web, 0, SETTING_MAX_DURATION), 120 * NS_PER_SECOND);
	assert_int_equal(value_of(&policy, NULL, 7, SETTING_PROFILE), REACH_OWN);
	assert_int_equal(value_of(&policy, NULL, 7, SETTING_STAT), REACH_NONE);
	assert_string_equal(policy_rules(&policy, &web, 0).values[SETTING_WHY].rule,
			    "[label team=ops] all = none (line 5)");
}

TEST(a_uid_in_a_container_and_the_name_of_a_rootless_one_earn_nothing)
{
	cleanup_policy struct policy policy =
		parse("[container web]\nprofile = host\n[uid 7]\nall = host\nstat = none\n");
	struct container rootless = web;

	rootless.owner = 7;
	assert_int_equal(value_of(&policy, &web, 7, SETTING_OFFCPU), REACH_OWN);
	assert_int_equal(value_of(&policy, NULL, 7, SETTING_OFFCPU), REACH_HOST);
	assert_int_equal(value_of(&policy, &rootless, 0, SETTING_PROFILE), REACH_OWN);
	assert_int_equal(value_of(&policy, &rootless, 0, SETTING_STAT), REACH_NONE);
}

TEST(a_file_as_people_write_it_means_the_same)
{
	cleanup_policy struct policy policy = parse(
		"\xef\xbb\xbf# ours\r\n\r\n  [ Container\tweb ]  ; the shop\r\n\tSyscall_Latency=NONE # for now\r\nKernel-Stacks = Off");

	assert_int_equal(value_of(&policy, &web, 0, SETTING_SYSCALL), REACH_NONE);
	assert_int_equal(value_of(&policy, &web, 0, SETTING_KERNEL_STACKS), false);
}

TEST(a_wrong_file_names_its_line_and_leaves_the_policy_alone)
{
	static const char *const cases[][2] = {
		{ "all = host\n", "policy:1: a setting must follow" },
		{ "[default]\nall = hots\n", "policy:2: expected none, own or host" },
		{ "[default]\nall =\n", "policy:2: expected none" },
		{ "[default]\n\nall host\n", "policy:3: expected SETTING = VALUE" },
		{ "[default]\nall = none\nALL = host\n", "policy:3: ALL is set twice" },
		{ "[uid 7]\n[UID 07]\n", "policy:2: [uid 7] is there already, at line 1" },
		{ "[uid alice]\n", "policy:1: expected a number" },
		{ "[container]\n", "policy:1: expected [default]" },
		{ "[container \"web\"]\n", "without quotes" },
		{ "[container web, db]\n", "must be one word" },
		{ "[default\n", "must end with ]" },
		{ "[]\n", "policy:1: expected [default]" },
		{ "[default]\npatience = 1s\n", "belongs in [server]" },
		{ "[server]\nall = none\n", "has no meaning in [server]" },
		{ "[default]\nmax-traces = -1\n", "policy:2: expected a whole number" },
		{ "# ours\r[default]\rall = none\r", "carriage return" },
		{ "# nothing\n", "has no section" },
	};
	cleanup_policy struct policy policy = parse("[default]\nall = none\n");

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct error err = {};

		assert_true(policy_parse(&policy, cases[i][0], strlen(cases[i][0]), "policy",
					 &err) < 0);
		assert_contains(err.message, cases[i][1]);
		assert_int_equal(value_of(&policy, &web, 0, SETTING_PROFILE), REACH_NONE);
	}
}

RUN_TESTS(cmocka_unit_test(the_first_section_that_fits_lies_over_the_default),
	  cmocka_unit_test(a_uid_in_a_container_and_the_name_of_a_rootless_one_earn_nothing),
	  cmocka_unit_test(a_file_as_people_write_it_means_the_same),
	  cmocka_unit_test(a_wrong_file_names_its_line_and_leaves_the_policy_alone))
