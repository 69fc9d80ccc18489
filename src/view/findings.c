#include "view/findings.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "diagnosis/wait_site.h"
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

char *finding_culprit(const struct diagnosis *diagnosis, const struct finding *finding)
{
	const struct facts *facts = &diagnosis->facts;
	const char *name = finding->name	     ? finding->name->name
			   : finding->neighbour.name ? finding->neighbour.name
			   : finding->device	     ? finding->device->device
						     : NULL;

	if (!name && finding->endpoint)
		return endpoint_title(finding->endpoint);
	if (!name && finding->stack && finding->stack == facts->threads.hot_spot.stack)
		name = facts->threads.hot_spot.function;
	else if (!name && finding->stack)
		name = wait_site_name(&facts->trace->code, finding->stack);
	return name ? must_copy_string(name) : NULL;
}

json_t *json_parts(const uint64_t *parts_ns, int count)
{
	json_t *object = json_object();

	for (int part = 0; part < count; part++)
		json_add_number(object, part_names[part], parts_ns[part]);
	return object;
}

const struct stretch *stretch_of(const struct output *output, const struct traced_target *target)
{
	cleanup_free char *key = target_key(target);

	return output->stretches ? table_find(output->stretches, key, strlen(key)) : NULL;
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
