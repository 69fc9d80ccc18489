#include "view/next_command.h"

#include "base/cleanup.h"
#include "base/text.h"

/* A container chooses its name, and this may be pasted into a shell. */
static void put_word(FILE *file, const char *option, const char *word)
{
	fprintf(file, " %s%s", option, *option ? " " : "");
	if (*word && text_is_plain_word(word)) {
		fputs(word, file);
		return;
	}
	fputc('\'', file);
	for (; *word; word++)
		fputs(*word == '\'' ? "'\\''" : (char[]){ *word, '\0' }, file);
	fputc('\'', file);
}

static void put_container(FILE *file, const char *name, const char *pod)
{
	if (pod && *pod)
		put_word(file, "--pod", pod);
	if (name && !(pod && strcmp(pod, name) == 0))
		put_word(file, "-c", name);
}

static void put_scope(FILE *file, const struct traced_target *target)
{
	char *const *strings = target->strings;
	cleanup_free char *pid = must_format("%u", target->facts.pid);

	if (target->container || strcmp(strings[TARGET_ID], pid) == 0) {
		put_word(file, "--pid", pid);
	} else if (*strings[TARGET_RUNTIME]) {
		put_container(file, strings[TARGET_NAME], strings[TARGET_POD]);
	} else if (*strings[TARGET_NAME] == '/') {
		put_word(file, "--cgroup",
			 strncmp(strings[TARGET_ID], "0::", 3) == 0 ? strings[TARGET_NAME]
								    : strings[TARGET_ID]);
	} else if (strstr(strings[TARGET_NAME], ":[")) {
		put_word(file, "--ns", strings[TARGET_NAME]);
	} else if (!target->facts.cgroup_id && strcmp(strings[TARGET_ID], "host") == 0) {
		fputs(" --host", file);
	} else if (strcmp(basename(strings[TARGET_ID]), strings[TARGET_NAME]) == 0) {
		put_word(file, "--", strings[TARGET_ID]);
	}
}

static bool blames_other_container(const struct traced_target *target,
				   const struct finding *finding)
{
	const struct net_endpoint *peer = finding->endpoint;

	return finding->rule->blames_peer && peer->container &&
	       (strcmp(peer->container, target->strings[TARGET_NAME]) != 0 ||
		strcmp(peer->pod ?: "", target->strings[TARGET_POD]) != 0);
}

static bool has(const struct table *names, const char *name)
{
	return table_find(names, name, strlen(name));
}

static char *spell_report(const struct origin *origin, const char *view, const char *name,
			  const char *pod, struct time_range range)
{
	cleanup_free char *path = must_format(
		"%s%s", *origin->path == '-' && origin->path[1] ? "./" : "", origin->path);
	char *text;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	fputs("ctbpf report", file);
	put_word(file, "", path);
	if (view)
		put_word(file, "--view", view);
	else
		fputs(" --timeline", file);
	put_container(file, has(&origin->targets, name) ? name : NULL, pod);
	if (range.to_ns && memcmp(&range, &origin->whole, sizeof(range)) != 0)
		fprintf(file, " --from %s --to %s", format_exact_time(range.from_ns).text,
			format_exact_time(range.to_ns).text);
	fclose(file);
	return text;
}

char *report_command_for(const struct origin *origin, const char *view,
			 const struct traced_target *target, struct time_range range)
{
	return spell_report(origin, view, target->container ?: target->strings[TARGET_NAME],
			    target->strings[TARGET_POD], range);
}

/* The rule's own command may not have been recorded; those that `why` is made of always are. */
static char *next_report(const struct origin *origin, const struct facts *facts,
			 const struct finding *finding)
{
	const char *command = finding->command ?: finding->rule->command;
	cleanup_free char *view = must(strndup(command, strcspn(command, " ")));
	enum cause cause = finding->rule->cause;
	const char *recorded = has(&origin->views, view)			? view
			       : cause == CAUSE_IDLE || cause == CAUSE_FROZEN	? NULL
			       : cause == CAUSE_CPU || cause == CAUSE_THROTTLED ? "profile"
										: "offcpu";

	if (blames_other_container(facts->target, finding) &&
	    has(&origin->targets, finding->endpoint->container))
		return spell_report(origin, "why", finding->endpoint->container,
				    finding->endpoint->pod, trace_range(facts->trace));
	return report_command_for(origin, recorded, facts->target, trace_range(facts->trace));
}

char *finding_next(const struct output *output, const struct diagnosis *diagnosis,
		   const struct finding *finding)
{
	if (output->origin)
		return next_report(output->origin, &diagnosis->facts, finding);

	const struct net_endpoint *endpoint = finding->endpoint;
	char *text;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	if (blames_other_container(diagnosis->facts.target, finding)) {
		fputs("ctbpf why", file);
		put_container(file, endpoint->container, endpoint->pod);
	} else {
		fprintf(file, "ctbpf %s", finding->command ?: finding->rule->command);
		if (endpoint && endpoint->id.port && finding->rule != &network_rule)
			fprintf(file, " --port %u", endpoint->id.port);
		put_scope(file, diagnosis->facts.target);
	}
	fclose(file);
	return text;
}
