#include "view/findings.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "view/text.h"

const char *const part_names[PART_COUNT] = {
	[PART_RUNNING] = "running", [PART_RUNQUEUE] = "runqueue", [PART_THROTTLED] = "throttled",
	[PART_DISK] = "disk",	    [PART_LOCK] = "lock",	  [PART_NETWORK] = "network",
	[PART_MEMORY] = "memory",   [PART_STALLED] = "stalled",	  [PART_IDLE] = "idle",
};

const char *const cause_names[CAUSE_COUNT] = {
	[CAUSE_CPU] = "cpu",	   [CAUSE_NEIGHBOUR] = "neighbour", [CAUSE_THROTTLED] = "throttled",
	[CAUSE_DISK] = "disk",	   [CAUSE_LOCK] = "lock",	    [CAUSE_NETWORK] = "network",
	[CAUSE_MEMORY] = "memory", [CAUSE_FROZEN] = "frozen",	    [CAUSE_STALLED] = "stalled",
	[CAUSE_IDLE] = "idle",
};

char *finding_summary(const struct diagnosis *diagnosis, const struct finding *finding,
		      bool unicode)
{
	char *text;
	size_t size;
	struct wording wording = { must(open_memstream(&text, &size)), &diagnosis->facts, finding,
				   unicode };

	finding->rule->word(&wording);
	fclose(wording.file);
	return text;
}

/* A container chooses its name, and this may be pasted into a shell. */
static void put_word(FILE *file, const char *option, const char *word)
{
	fprintf(file, " %s ", option);
	if (*word && text_is_plain_word(word)) {
		fputs(word, file);
		return;
	}
	fputc('\'', file);
	for (; *word; word++)
		fputs(*word == '\'' ? "'\\''" : (char[]){ *word, '\0' }, file);
	fputc('\'', file);
}

static void put_scope(FILE *file, const struct traced_target *target)
{
	char *const *strings = target->strings;
	cleanup_free char *pid = must_format("%u", target->facts.pid);

	if (target->container || strcmp(strings[TARGET_ID], pid) == 0) {
		put_word(file, "--pid", pid);
	} else if (*strings[TARGET_RUNTIME]) {
		if (*strings[TARGET_POD])
			put_word(file, "--pod", strings[TARGET_POD]);
		if (strcmp(strings[TARGET_POD], strings[TARGET_NAME]) != 0)
			put_word(file, "-c", strings[TARGET_NAME]);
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

char *finding_next(const struct diagnosis *diagnosis, const struct finding *finding)
{
	const struct traced_target *target = diagnosis->facts.target;
	const struct net_endpoint *endpoint = finding->endpoint;
	char *text;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	if (finding->rule->blames_peer && endpoint->container &&
	    (strcmp(endpoint->container, target->strings[TARGET_NAME]) != 0 ||
	     strcmp(endpoint->pod ?: "", target->strings[TARGET_POD]) != 0)) {
		fputs("ctbpf why", file);
		if (endpoint->pod)
			put_word(file, "--pod", endpoint->pod);
		put_word(file, "-c", endpoint->container);
	} else {
		fprintf(file, "ctbpf %s", finding->command ?: finding->rule->command);
		if (endpoint && endpoint->id.port && finding->rule != &network_rule)
			fprintf(file, " --port %u", endpoint->id.port);
		put_scope(file, target);
	}
	fclose(file);
	return text;
}

char *diagnosis_caveat(const struct diagnosis *diagnosis, bool unicode)
{
	const struct thread_time *threads = &diagnosis->facts.threads;
	bool saw_requests = diagnosis->facts.trace->start.traits & TRAIT_NETWORK;
	/* With requests in sight, a wait that none of them has is known to be idle. */
	uint64_t loops_ns = saw_requests ? 0 : threads->event_loop_ns;
	uint64_t unclear_ns = diagnosis->facts.requests.count ? 0 : threads->unclear_ns;
	cleanup_free char *unclear = must_format("%s in waits where work and a lock look the same",
						 format_duration(unclear_ns, unicode).text);
	cleanup_free char *loops =
		must_format("%s in event loops, where a request and a slow reply look the same",
			    format_duration(loops_ns, unicode).text);
	const char *blind =
		saw_requests
			? ""
			: "Requests and peers were not seen: the kernel, the server or the recording does not give them.";

	if (!unclear_ns && !loops_ns)
		return *blind ? must_copy_string(blind) : NULL;
	return must_format("%s%sIdle time includes %s%s%s.", blind, *blind ? " " : "",
			   unclear_ns ? unclear : "", unclear_ns && loops_ns ? ", and " : "",
			   loops_ns ? loops : "");
}
