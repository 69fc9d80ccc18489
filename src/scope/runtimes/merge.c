/* Joins what the layers say: the process from the lowest, and the name from the highest. */
#include "scope/runtimes/merge.h"

#include "base/clock.h"
#include "scope/runtimes/processes.h"
#include "scope/runtimes/runtimes.h"

/* After this long with no description, a container is listed by its id. */
#define NAMING_PATIENCE_NS ((int64_t)(2 * NS_PER_SECOND))

/* The sightings of one container. Either may be NULL, but not both. */
struct candidate {
	const struct sighting *task, *description;
	/* The one whose pid was confirmed, if any. */
	const struct sighting *running;
	struct first_process *process;
};

static struct candidate *candidate_of(struct table *candidates, const struct sighting *sighting)
{
	const struct container *container = &sighting->container;
	cleanup_free char *key =
		must_format("%s/%s/%s", container->runtime, sighting->realm ?: "", container->id);

	return table_find_or_add(candidates, key, strlen(key), sizeof(struct candidate));
}

static void gather(const struct state_files *files, struct table *processes,
		   struct table *candidates)
{
	array_for_each(each, &files->sightings) {
		const struct sighting *sighting = *each;
		struct candidate *candidate = candidate_of(candidates, sighting);

		if (sighting->is_description)
			candidate->description = candidate->description ?: sighting;
		else if (!candidate->running || sighting->is_sandboxed)
			candidate->task = sighting;
		if (!candidate->running &&
		    (candidate->process = first_process_confirm(processes, sighting)))
			candidate->running = sighting;
	}
}

static bool awaits_name(const struct candidate *candidate)
{
	const struct sighting *task = candidate->task;

	return !candidate->description && task->awaits_description &&
	       llabs((int64_t)clock_read_ns(CLOCK_REALTIME) - task->written_ns) <
		       NAMING_PATIENCE_NS;
}

/* Borrows every string. */
static struct container combine(const struct candidate *candidate)
{
	const struct sighting *base = candidate->running ?: candidate->task ?: candidate->description;
	struct container container = base->container;

	if (candidate->description) {
		const struct container *described = &candidate->description->container;

		container.name = described->name;
		container.image = described->image;
		container.pod = described->pod ?: container.pod;
		container.is_pause |= described->is_pause;
		if (described->labels.count)
			container.labels = described->labels;
	}
	container.name = container.name ?: container.id;
	container.pid = candidate->running ? container.pid : 0;
	container.start_ticks = candidate->process ? candidate->process->start_ticks : 0;
	container.pidns_inode = candidate->process ? candidate->process->pidns_inode : 0;
	return container;
}

static void add(struct containers *containers, const struct candidate *candidate)
{
	struct container container = combine(candidate);
	struct first_process *process = candidate->process;
	const char *realm = (candidate->task ?: candidate->description)->realm;
	cleanup_free char *id = realm && !is_random_id(container.id)
					? must_format("%s/%s", realm, container.id)
					: must_copy_string(container.id);

	if (candidate->task && candidate->task->is_sandboxed) {
		container.sandbox_pid = container.pid;
		container.pid = 0;
		process = NULL;
	}
	if (process && containers_with_pid(containers, container.pid))
		return;
	if (process && !process->listed_id)
		process->listed_id =
			containers_with_id(containers, id)
				? must_format("%s/%s", realm ?: container.runtime, container.id)
				: take_pointer(id);
	container.id = process ? process->listed_id : id;
	containers_add(containers, &container);
}

/* Who gets an id or a process that two claim: root before users, then whoever has had it. */
enum precedence {
	LISTED_ROOT,
	NEW_ROOT,
	LISTED_USER,
	NEW_USER,
	STOPPED,
	PRECEDENCE_COUNT
};

static enum precedence precedence_of(const struct candidate *candidate)
{
	if (!candidate->running)
		return STOPPED;
	if (candidate->running->container.owner)
		return candidate->process->listed_id ? LISTED_USER : NEW_USER;
	return candidate->process->listed_id ? LISTED_ROOT : NEW_ROOT;
}

bool sightings_merge(const struct state_files *files, struct table *processes,
		     struct containers *containers)
{
	cleanup(table_clear) struct table candidates = {};
	bool is_incomplete = false;

	gather(files, processes, &candidates);
	containers_clear(containers);
	for (enum precedence turn = 0; turn < PRECEDENCE_COUNT; turn++) {
		table_for_each(struct candidate, candidate, &candidates) {
			if (precedence_of(candidate) != turn)
				continue;
			if (awaits_name(candidate))
				is_incomplete = true;
			else
				add(containers, candidate);
		}
	}
	return is_incomplete;
}
