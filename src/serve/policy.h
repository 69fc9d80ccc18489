/* The policy file: what each caller of `serve` may do. docs/serve.md describes it. */
#pragma once

#include "scope/selection.h"

#define DEFAULT_POLICY "/etc/ctbpf/policy"
#define MAX_POLICY_SIZE (1 << 20)

enum reach {
	REACH_NONE,
	REACH_OWN,
	REACH_HOST,
};

enum setting {
	/* Each of these is an enum reach. */
	SETTING_PROFILE,
	SETTING_SYSCALL,
	SETTING_BLOCK,
	SETTING_STAT,
	SETTING_OFFCPU,
	SETTING_RUNQ,
	SETTING_WHY,
	SETTING_NET,
	SETTING_LIST,
	SETTING_ALL,

	SETTING_KERNEL_STACKS,
	SETTING_MAX_FREQUENCY,
	SETTING_MAX_DURATION,
	SETTING_MIN_INTERVAL,
	SETTING_MAX_TRACES,
	SETTING_MAX_STARTS,

	/* Only in [server]. */
	SETTING_TOTAL_TRACES,
	SETTING_PATIENCE,
	SETTING_COUNT,
};

struct policy_value {
	uint64_t number;
	/* How a refusal names it, such as "[uid 7] stat = none (line 3)". NULL if it is not set. */
	char *rule;
};

struct policy_section {
	enum {
		SECTION_DEFAULT,
		SECTION_SERVER,
		SECTION_UID,
		SECTION_CONTAINER
	} kind;
	uid_t uid;
	struct selector selector;
	struct policy_value values[SETTING_COUNT];
};

/* All zeros is the built-in policy. */
struct policy {
	ARRAY(struct policy_section) sections;
};

/* What holds for one caller. It borrows from the policy. */
struct rules {
	struct policy_value values[SETTING_COUNT];
};

/* On failure `policy` is as it was. */
int policy_parse(struct policy *policy, const char *text, size_t size, const char *path,
		 struct error *err);
int policy_load(struct policy *policy, const char *path, struct error *err);
void policy_release(struct policy *policy);

/* For a container; or, if that is NULL, for a user of the host. */
struct rules policy_rules(const struct policy *policy, const struct container *container,
			  uid_t uid);
