#include "scope/survey.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* A runtime makes and removes a cgroup in one hierarchy after another. */
#define OTHER_HIERARCHY_PATIENCE_NS NS_PER_SECOND

struct sighting {
	uint64_t first_ns;
	uint64_t last_round;
	bool is_reported;
};

/* True once, when it has been there for `patience_ns`. */
static bool is_new(struct survey *survey, const char *key, uint64_t patience_ns)
{
	struct sighting *seen = table_find_or_add(&survey->seen, key, strlen(key), sizeof(*seen));

	seen->first_ns = seen->first_ns ?: monotonic_ns();
	seen->last_round = survey->round;
	if (seen->is_reported || monotonic_ns() - seen->first_ns < patience_ns)
		return false;
	seen->is_reported = true;
	return true;
}

static void add_container(struct survey *survey, const struct container *container, bool is_part,
			  target_list *found, struct error *refusal)
{
	cleanup(target_release) struct target target = target_new(SELECT_CONTAINER);
	struct error cause = {};

	target.is_part = is_part;
	target.choice = selection_choose(survey->selection, container);
	if (is_part && target.choice == CHOICE_NOT_SELECTED)
		target.choice = container->is_pause ? CHOICE_EXCLUDED : CHOICE_SELECTED;

	int result = target_from_container(&target, &survey->containers, container, survey->layout,
					   survey->watched->mount, &cause);
	bool is_outside =
		survey->selection->under &&
		!(target.cgroup.path && path_below(target.cgroup.path, survey->watched->path));

	/* A refused part has no path. It is mentioned only if the kernel finds it in a target. */
	if (result == -ESRCH || (result < 0 && target.choice != CHOICE_SELECTED) ||
	    (is_outside && !(is_part && result < 0)))
		return;
	if (result < 0) {
		cgroup_close(&target.cgroup);
		*refusal = cause;
	}
	*array_add(found) = target;
	target = target_new(SELECT_CONTAINER);
}

static void look_at_container(struct survey *survey, const struct container *container,
			      target_list *found, struct error *refusal)
{
	cleanup_free char *key = must_format("%d %s", container->pid, container->id);
	struct error ignored;

	if (!container->pid || !is_new(survey, key, 0))
		return;
	if (selection_watches(survey->selection))
		add_container(survey, container, false, found, refusal);
	if (selection_divides(survey->selection))
		add_container(survey, container, true, found, &ignored);
}

static void look_at_cgroup(struct survey *survey, const char *text, target_list *found)
{
	struct target target = target_new(SELECT_CGROUP);
	struct error ignored;

	if (target_from_cgroup(&target, survey->layout, text, &ignored) < 0)
		return;

	cleanup_free char *key = must_format("cgroup %" PRIu64 " %s", target.cgroup.id, target.id);

	bool is_sure = survey->round == 1 ||
		       target.cgroup.mount->hierarchy == survey->watched->mount->hierarchy;

	if (is_new(survey, key, is_sure ? 0 : OTHER_HIERARCHY_PATIENCE_NS))
		*array_add(found) = target;
	else
		target_release(&target);
}

void survey_run(struct survey *survey, target_list *found, struct error *refusal)
{
	survey->round++;
	array_for_each(selector, &survey->selection->selectors)
		if (selector->kind == SELECT_CGROUP && survey->selection->wait)
			look_at_cgroup(survey, selector->text, found);
	containers_discover(&survey->containers);
	array_for_each(container, &survey->containers.all)
		look_at_container(survey, container, found, refusal);
	table_for_each(struct sighting, seen, &survey->seen)
		if (seen->last_round != survey->round)
			table_remove(&survey->seen, seen);
}

void survey_release(struct survey *survey)
{
	containers_release(&survey->containers);
	table_clear(&survey->seen);
}
