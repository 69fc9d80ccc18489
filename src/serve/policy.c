#include "serve/policy.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"

enum value_kind {
	VALUE_REACH,
	VALUE_SWITCH,
	VALUE_COUNT,
	VALUE_TIME
};

#define BUILT_IN(name, kind, text, number)                    \
	{                                                     \
		name, kind,                                   \
		{                                             \
			number, name " = " text " (built in)" \
		}                                             \
	}

static const struct {
	const char *name;
	enum value_kind kind;
	struct policy_value built_in;
} settings[SETTING_COUNT] = {
	[SETTING_PROFILE] = BUILT_IN("profile", VALUE_REACH, "own", REACH_OWN),
	[SETTING_SYSCALL] = BUILT_IN("syscall-latency", VALUE_REACH, "own", REACH_OWN),
	[SETTING_BLOCK] = BUILT_IN("block-latency", VALUE_REACH, "own", REACH_OWN),
	[SETTING_STAT] = BUILT_IN("stat", VALUE_REACH, "own", REACH_OWN),
	[SETTING_OFFCPU] = BUILT_IN("offcpu", VALUE_REACH, "own", REACH_OWN),
	[SETTING_RUNQ] = BUILT_IN("runq-latency", VALUE_REACH, "own", REACH_OWN),
	[SETTING_WHY] = BUILT_IN("why", VALUE_REACH, "own", REACH_OWN),
	[SETTING_NET] = BUILT_IN("net-latency", VALUE_REACH, "own", REACH_OWN),
	[SETTING_LIST] = BUILT_IN("list", VALUE_REACH, "own", REACH_OWN),
	[SETTING_ALL] = BUILT_IN("all", VALUE_REACH, "own", REACH_OWN),
	[SETTING_KERNEL_STACKS] = BUILT_IN("kernel-stacks", VALUE_SWITCH, "yes", true),
	[SETTING_MAX_FREQUENCY] = BUILT_IN("max-frequency", VALUE_COUNT, "999", 999),
	[SETTING_MAX_DURATION] = BUILT_IN("max-duration", VALUE_TIME, "1h", 3600 * NS_PER_SECOND),
	[SETTING_MIN_INTERVAL] = BUILT_IN("min-interval", VALUE_TIME, "100ms", 100 * NS_PER_MS),
	[SETTING_MAX_TRACES] = BUILT_IN("max-traces", VALUE_COUNT, "4", 4),
	[SETTING_MAX_STARTS] = BUILT_IN("max-starts-per-minute", VALUE_COUNT, "60", 60),
	[SETTING_TOTAL_TRACES] = BUILT_IN("total-traces", VALUE_COUNT, "32", 32),
	[SETTING_PATIENCE] = BUILT_IN("patience", VALUE_TIME, "30s", 30 * NS_PER_SECOND),
};

struct parser {
	struct policy policy;
	struct table titles;
	const char *title; /* of the last section */
	size_t line;
};

static int word_index(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (strcasecmp(word, words[i]) == 0)
			return i;
	return -1;
}

static int parse_value(enum value_kind kind, const char *text, uint64_t *number, struct error *err)
{
	int index;

	switch (kind) {
	case VALUE_REACH:
		*number = index = word_index(text, (const char *[]){ "none", "own", "host", NULL });
		return index < 0 ? error_set(err, -EINVAL, "expected none, own or host, not '%s'",
					     text)
				 : 0;
	case VALUE_SWITCH:
		index = word_index(
			text, (const char *[]){ "no", "yes", "false", "true", "off", "on", NULL });
		*number = index % 2;
		return index < 0 ? error_set(err, -EINVAL, "expected yes or no, not '%s'", text)
				 : 0;
	case VALUE_COUNT:
		return parse_count(text, 0, INT32_MAX, number)
			       ? 0
			       : error_set(err, -EINVAL, "expected a whole number, not '%s'", text);
	default:
		return parse_duration(text, number) && *number
			       ? 0
			       : error_set(
					 err, -EINVAL,
					 "expected a time above zero, such as 30s, 10m or 1h30m, not '%s'",
					 text);
	}
}

static int find_setting(char *name, struct error *err)
{
	for (char *underscore; (underscore = strchr(name, '_'));)
		*underscore = '-';
	for (int setting = 0; setting < SETTING_COUNT; setting++)
		if (strcasecmp(name, settings[setting].name) == 0)
			return setting;
	error_format(err, "'%s' is no setting; they are:", name);
	for (int setting = 0; setting < SETTING_COUNT; setting++)
		error_append(err, " %s", settings[setting].name);
	return -EINVAL;
}

static int parse_setting(struct parser *parser, char *line, struct error *err)
{
	char *name = trim(strsep(&line, "="));

	if (!line)
		return error_set(err, -EINVAL, "expected SETTING = VALUE or [SECTION], not '%s'",
				 name);
	if (!parser->title)
		return error_set(err, -EINVAL,
				 "a setting must follow a section, such as [default]");

	struct policy_section *section =
		&parser->policy.sections.items[parser->policy.sections.count - 1];
	int setting = find_setting(name, err);

	if (setting < 0)
		return setting;
	if ((setting >= SETTING_TOTAL_TRACES) != (section->kind == SECTION_SERVER))
		return error_set(err, -EINVAL, "%s %s in [server]", name,
				 section->kind == SECTION_SERVER ? "has no meaning" : "belongs");

	struct policy_value *value = &section->values[setting];

	if (value->rule)
		return error_set(err, -EINVAL, "%s is set twice; the first is %s", name,
				 value->rule);
	value->rule = must_format("[%s] %s = %s (line %zu)", parser->title, settings[setting].name,
				  trim(line), parser->line);
	return parse_value(settings[setting].kind, trim(line), &value->number, err);
}

static int parse_section(struct parser *parser, char *line, struct error *err)
{
	static const char *const kinds[] = { "default", "server", "uid", "container",
					     "pod",	"label",  NULL };
	static const enum selector_kind selectors[] = { SELECT_CONTAINER, SELECT_POD,
							SELECT_LABEL };

	if (line[strlen(line) - 1] != ']')
		return error_set(err, -EINVAL, "a section's line must end with ]");
	line[strlen(line) - 1] = '\0';
	line = trim(line + 1);

	int kind = word_index(strsep(&line, " \t"), kinds);
	const char *subject = line ? trim(line) : "";
	struct policy_section *section = array_add(&parser->policy.sections);
	uint64_t uid = 0;

	if (kind < 0 || (kind >= SECTION_UID) != (*subject != '\0'))
		return error_set(
			err, -EINVAL,
			"expected [default], [server], [uid NUMBER], [container NAME], [pod NAMESPACE/NAME] or [label KEY=VALUE]");
	/* A rule that fits nobody would leave them with the default, which may be wider. */
	if (strpbrk(subject, " \t\"',"))
		return error_set(
			err, -EINVAL,
			"'%s' must be one word, without quotes; use ? for such a character, and a section for each name",
			subject);
	if (kind == SECTION_UID && !parse_count(subject, 0, UINT32_MAX - 1, &uid))
		return error_set(err, -EINVAL,
				 "expected a number, not '%s'; `id -u NAME` gives a user's",
				 subject);
	section->kind = kind < SECTION_CONTAINER ? kind : SECTION_CONTAINER;
	section->uid = uid;
	if (kind >= SECTION_CONTAINER)
		section->selector = (struct selector){ selectors[kind - SECTION_CONTAINER],
						       must_copy_string(subject) };

	cleanup_free char *title = kind == SECTION_UID ? must_format("uid %u", section->uid)
						       : must_format("%s%s%s", kinds[kind],
								     *subject ? " " : "", subject);
	size_t *first = table_find_or_add(&parser->titles, title, strlen(title), sizeof(*first));

	if (*first)
		return error_set(err, -EINVAL, "[%s] is there already, at line %zu", title, *first);
	*first = parser->line;
	parser->title = table_key(first);
	return 0;
}

static int parse_line(struct parser *parser, char *line, struct error *err)
{
	line = trim(line);
	if (strchr(line, '\r'))
		return error_set(err, -EINVAL,
				 "it has a carriage return; end lines with LF or CRLF");
	for (char *at = line; *at; at++)
		if ((*at == '#' || *at == ';') && (at == line || isblank((unsigned char)at[-1])))
			*at = '\0';
	line = trim(line);
	return !*line	      ? 0
	       : *line == '[' ? parse_section(parser, line, err)
			      : parse_setting(parser, line, err);
}

static void parser_release(struct parser *parser)
{
	policy_release(&parser->policy);
	table_clear(&parser->titles);
}

int policy_parse(struct policy *policy, const char *text, size_t size, const char *path,
		 struct error *err)
{
	cleanup(parser_release) struct parser parser = {};
	cleanup_free char *copy = must(strndup(text, size));
	char *rest = (char *)after_prefix(copy, BYTE_ORDER_MARK) ?: copy;
	struct error cause;

	if (strlen(copy) != size)
		return error_set(err, -EINVAL, "%s has a zero byte; save it as UTF-8", path);
	for (char *line; (line = strsep(&rest, "\n"));) {
		parser.line++;
		if (parse_line(&parser, line, &cause) < 0)
			return error_set(err, -EINVAL, "%s:%zu: %s", path, parser.line,
					 cause.message);
	}
	/* An editor may be halfway through writing it. */
	if (!parser.policy.sections.count)
		return error_set(err, -EINVAL,
				 "%s has no section; for the built-in policy, write [default]",
				 path);
	policy_release(policy);
	*policy = parser.policy;
	parser.policy = (struct policy){};
	return 0;
}

int policy_load(struct policy *policy, const char *path, struct error *err)
{
	cleanup_fd int fd = file_open(O_RDONLY | O_NONBLOCK, "%s", path);
	cleanup_free char *text = must(malloc(MAX_POLICY_SIZE + 1));
	struct stat status;
	ssize_t size;

	if (fd < 0 || fstat(fd, &status) < 0 || (size = read(fd, text, MAX_POLICY_SIZE + 1)) < 0)
		return error_from_errno(err, "cannot read the policy %s", path);
	if (!S_ISREG(status.st_mode) || size > MAX_POLICY_SIZE)
		return error_set(err, -EFBIG,
				 "the policy %s must be a regular file of at most 1 MiB", path);
	if ((status.st_uid && status.st_uid != geteuid()) || status.st_mode & (S_IWGRP | S_IWOTH))
		return error_set(
			err, -EPERM,
			"others can write to the policy %s; run: chown root, and chmod go-w", path);
	return policy_parse(policy, text, size, path, err);
}

void policy_release(struct policy *policy)
{
	array_for_each(section, &policy->sections) {
		free(section->selector.text);
		for (int setting = 0; setting < SETTING_COUNT; setting++)
			free(section->values[setting].rule);
	}
	array_free(&policy->sections);
}

static void overlay(struct rules *rules, const struct policy_section *section)
{
	for (int setting = 0; setting < SETTING_COUNT; setting++) {
		if (section->values[setting].rule)
			rules->values[setting] = section->values[setting];
		else if (setting < SETTING_ALL && section->values[SETTING_ALL].rule)
			rules->values[setting] = section->values[SETTING_ALL];
	}
	/* A policy from before there was a net-latency has said with `why` what it thinks of it. */
	if (!section->values[SETTING_NET].rule && section->values[SETTING_WHY].rule)
		rules->values[SETTING_NET] = section->values[SETTING_WHY];
}

static bool fits(const struct policy_section *section, const struct container *container, uid_t uid)
{
	/* A user can call their containers anything, and a container its users. */
	if (!container || container->owner)
		return section->kind == SECTION_UID &&
		       section->uid == (container ? container->owner : uid);

	struct container workload = *container;
	struct selection selection = { .selectors = { (struct selector *)&section->selector, 1,
						      1 } };

	workload.is_pause = false;
	return section->kind == SECTION_CONTAINER &&
	       selection_choose(&selection, &workload) == CHOICE_SELECTED;
}

struct rules policy_rules(const struct policy *policy, const struct container *container, uid_t uid)
{
	const struct policy_section *own = NULL;
	struct rules rules;

	for (int setting = 0; setting < SETTING_COUNT; setting++)
		rules.values[setting] = settings[setting].built_in;
	array_for_each(section, &policy->sections) {
		if (section->kind == SECTION_DEFAULT || section->kind == SECTION_SERVER)
			overlay(&rules, section);
		else if (!own && fits(section, container, uid))
			own = section;
	}
	if (own)
		overlay(&rules, own);
	/* What a user may see of the host does not pass to what they run in a container. */
	for (int setting = 0; container && container->owner && setting <= SETTING_ALL; setting++)
		if (rules.values[setting].number == REACH_HOST)
			rules.values[setting] =
				(struct policy_value){ REACH_OWN,
						       "a rootless container has own at most" };
	return rules;
}
