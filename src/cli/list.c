#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/destination.h"
#include "scope/containers.h"
#include "scope/namespaces.h"

static void listing_release(struct listing *listing)
{
	array_for_each(listed, &listing->containers)
		for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
			free(listed->target.strings[i]);
	array_free(&listing->containers);
}

static void add(struct listing *listing, const struct containers *containers,
		const struct container *container, const struct cgroup_layout *layout)
{
	cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;
	struct target_record facts = { .pid = container->pid };
	struct error ignored;

	/* Before the cgroup, whose opening confirms that the process is still the same. */
	namespaces_of_process(container->pid, facts.namespaces);
	if (container_open_cgroup(containers, container, layout, NULL, &cgroup, &ignored) == -ESRCH)
		return;
	facts.cgroup_id = cgroup.id;

	struct listed_container *listed = array_add(&listing->containers);
	const char *strings[TARGET_STRING_COUNT] = {
		[TARGET_ID] = container->id,	       [TARGET_NAME] = container->name,
		[TARGET_RUNTIME] = container->runtime, [TARGET_POD] = container->pod,
		[TARGET_IMAGE] = container->image,     [TARGET_CGROUP] = cgroup.path,
	};

	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		listed->target.strings[i] = must_copy_string(strings[i] ?: "");
	listed->target.facts = facts;
	listed->target.state =
		cgroup_process_is_frozen(layout, container->pid) ? TARGET_FROZEN : TARGET_RUNNING;
	listed->labels = container->labels.items;
	listed->label_count = container->labels.count;
}

static int compare_listed(const void *left, const void *right)
{
	char *const *a = ((const struct listed_container *)left)->target.strings;
	char *const *b = ((const struct listed_container *)right)->target.strings;

	return strcmp(a[TARGET_POD], b[TARGET_POD]) ?: strverscmp(a[TARGET_NAME], b[TARGET_NAME]) ?: strcmp(a[TARGET_ID], b[TARGET_ID]);
}

static int run(struct request *request, struct error *err)
{
	cleanup(destination_close) struct destination destination = {};
	cleanup(containers_release) struct containers containers = {};
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	cleanup(listing_release) struct listing listing = { .realtime_ns =
								    clock_read_ns(CLOCK_REALTIME) };

	if (destination_open(&destination, request, err) < 0 ||
	    destination_claim(&destination, err) < 0)
		return STATUS_FAILURE;
	cgroup_layout_read(&layout);
	containers_discover(&containers);
	array_for_each(container, &containers.all) {
		if (container_is_workload(container))
			add(&listing, &containers, container, &layout);
		listing.stopped_count += !container->pid && !container->is_pause;
	}
	array_sort(&listing.containers, compare_listed);
	listing.trouble = *containers.trouble.message ? containers.trouble.message : NULL;

	if (request->format == FORMAT_JSON)
		view_list_json(&listing, &destination.output);
	else
		view_list_text(&listing, &destination.output);
	if (destination_flush(&destination, err) < 0)
		return STATUS_FAILURE;
	if (listing.trouble)
		error_format(err, "some containers may be missing: %s", listing.trouble);
	return STATUS_OK;
}

const struct command list_command = {
	.name = "list",
	.summary = "Which containers run here?",
	.option_groups = OPTIONS_OUTPUT,
	.run = run,
};
