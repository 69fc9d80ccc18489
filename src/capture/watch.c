#include "capture/watch.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/filter.h"

/* A runtime on a busy machine can take this long from making a cgroup to writing its state. */
#define STATE_PATIENCE_NS (10 * NS_PER_SECOND)
/* What is held longer than this would show in an interval that is not its own. */
#define INTERVAL_PATIENCE_NS (2 * NS_PER_SECOND)

struct undecided {
	struct cgroup_entered_event event;
	uint64_t entered_ns;
	uint64_t removed_ns; /* or 0 */
	bool is_isolated;
};

static void poke_on_cgroup_event(void *scout, const struct event *event)
{
	if (event->type == EVENT_CGROUP_ENTERED || event->type == EVENT_CGROUP_EXEC)
		scout_poke(scout);
}

int watch_start(struct watch *watch, struct tracer *tracer, struct roster *roster,
		struct survey *survey, struct error *err)
{
	*watch = (struct watch){ .tracer = tracer, .roster = roster };
	if (!scope_watches(tracer->scope))
		return 0;
	watch->scout = scout_start(survey, pump_fd(tracer->pump), err);
	if (!watch->scout)
		return -EAGAIN;
	pump_also_show(tracer->pump, poke_on_cgroup_event, watch->scout);
	return 0;
}

void watch_release(struct watch *watch)
{
	scout_free(watch->scout);
	targets_release(&watch->found);
	table_clear(&watch->undecided);
}

void watch_collect(struct watch *watch, enum urgency urgency)
{
	if (!watch->scout)
		return;
	if (urgency == DECIDE_ALL)
		scout_wait_for_look(watch->scout);
	watch->looked_ns = scout_take(watch->scout, &watch->found, &watch->refusal);
}

void watch_handle(struct watch *watch, const struct event *event)
{
	const struct cgroup_event *cgroup = (const void *)event;

	if (event->type == EVENT_CGROUP_ENTERED) {
		struct undecided *added = table_add(&watch->undecided, &cgroup->tag,
						    sizeof(cgroup->tag), sizeof(*added));

		*added = (struct undecided){ .event = *(const struct cgroup_entered_event *)event,
					     .entered_ns = monotonic_ns() };
	} else if (event->type == EVENT_CGROUP_EXEC || event->type == EVENT_CGROUP_REMOVED) {
		struct undecided *known =
			table_find(&watch->undecided, &cgroup->tag, sizeof(cgroup->tag));

		if (known && event->type == EVENT_CGROUP_REMOVED)
			known->removed_ns = monotonic_ns();
		else if (known)
			known->is_isolated |= cgroup->is_isolated;
	}
}

static uint64_t own_id(const struct undecided *cgroup)
{
	return cgroup->event.ancestors[cgroup->event.level];
}

static void settle(struct watch *watch, struct undecided *cgroup, uint32_t number)
{
	uint32_t tag = cgroup->event.cgroup.tag;

	filter_remove(&watch->tracer->loader, (struct scope_key){ .id = own_id(cgroup) },
		      tag | PROVISIONAL_BIT);
	routes_set(&watch->tracer->routes, tag, number);
	table_remove(&watch->undecided, cgroup);
}

/* The target that the cgroup lies in, or ROUTE_UNDECIDED. */
static uint32_t enclosing_route(const struct watch *watch, const struct undecided *cgroup)
{
	for (uint32_t level = cgroup->event.level + 1; level-- > 0;) {
		uint32_t entry =
			filter_entry(&watch->tracer->loader,
				     (struct scope_key){ .id = cgroup->event.ancestors[level] });

		if (entry && !(entry & PROVISIONAL_BIT))
			return entry == IGNORED_TAG ? ROUTE_NOWHERE
						    : routes_get(&watch->tracer->routes, entry);
	}
	return ROUTE_UNDECIDED;
}

static uint32_t default_route(const struct watch *watch, const struct undecided *cgroup)
{
	return enclosing_route(watch, cgroup) ?: watch->roster->host_number ?: ROUTE_NOWHERE;
}

static bool lies_in(const struct undecided *cgroup, uint64_t id)
{
	for (uint32_t level = 0; level <= cgroup->event.level; level++)
		if (cgroup->event.ancestors[level] == id)
			return true;
	return false;
}

static void admit(struct watch *watch, struct target *target)
{
	bool is_watched =
		target_matches_by_cgroup(target) &&
		target->cgroup.mount->hierarchy == watch->tracer->scope->watched.mount->hierarchy;
	bool is_refused = !target_matches_by_cgroup(target) && !target_matches_by_namespace(target);
	bool is_whole = false;
	uint64_t id = target->cgroup.id;
	const struct member *member =
		target->choice == CHOICE_NOT_SELECTED ? NULL : roster_add(watch->roster, target);

	table_for_each(struct undecided, cgroup, &watch->undecided) {
		if (is_watched && lies_in(cgroup, id)) {
			settle(watch, cgroup,
			       member && !member->is_installed ? member->number
							       : default_route(watch, cgroup));
			is_whole = true;
		}
	}
	if (!member)
		return;
	if (is_refused)
		roster_advise(watch->roster, member, watch->refusal.message);
	else if (!member->is_installed)
		roster_advise(
			watch->roster, member,
			"It is not counted: the kernel's table is full, or its cgroup is in a hierarchy that is not watched.");
	else if (!is_whole && member->target.kind == SELECT_CONTAINER)
		roster_advise(watch->roster, member,
			      "It is counted from when it was found, not from its start.");
}

static char *path_of(const struct watch *watch, const struct undecided *cgroup)
{
	const char *watched = watch->tracer->scope->watched.path;

	return must_format("%s%s", strcmp(watched, "/") == 0 ? "" : watched, cgroup->event.path);
}

/* A runtime keeps the cgroup of a container that has exited, until that is deleted. */
static bool has_vanished(const struct watch *watch, const struct undecided *cgroup)
{
	if (cgroup->removed_ns || !cgroup->is_isolated)
		return cgroup->removed_ns;

	cleanup_free char *path = path_of(watch, cgroup);
	cleanup_free char *directory =
		cgroup_mount_directory(watch->tracer->scope->watched.mount, path);
	cleanup_fd int fd = directory ? file_open(O_PATH | O_DIRECTORY, "%s", directory) : -1;
	cleanup_free char *pids = cgroup_read_members(fd);

	return !pids || !*pids;
}

/* A service ran beside the tracer; what ran in namespaces of its own was most likely a container.
 */
static uint32_t route_of_vanished(struct watch *watch, const struct undecided *cgroup)
{
	const struct scope *scope = watch->tracer->scope;

	/* A client is told of no cgroup that may have been a stranger's. */
	if (!cgroup->is_isolated || enclosing_route(watch, cgroup) ||
	    selection_is_bounded(scope->selection))
		return default_route(watch, cgroup);
	if (!scope->selection->all && !scope->selection->host) {
		trace_loss(watch->tracer, "unnamed_cgroup", 1);
		return ROUTE_NOWHERE;
	}

	cleanup_free char *path = path_of(watch, cgroup);

	return roster_add_vanished(watch->roster, path, own_id(cgroup));
}

static bool is_due(const struct watch *watch, const struct undecided *cgroup, enum urgency urgency)
{
	uint64_t patience_ns = STATE_PATIENCE_NS;

	if (urgency == DECIDE_FOR_INTERVAL && enclosing_route(watch, cgroup))
		patience_ns = 0;
	else if (urgency == DECIDE_FOR_INTERVAL && watch->roster->host_number)
		patience_ns = INTERVAL_PATIENCE_NS;
	return urgency == DECIDE_ALL ||
	       watch->looked_ns > (cgroup->removed_ns ?: cgroup->entered_ns + patience_ns);
}

void watch_decide(struct watch *watch, enum urgency urgency)
{
	array_for_each(target, &watch->found)
		admit(watch, target);
	targets_release(&watch->found);
	table_for_each(struct undecided, cgroup, &watch->undecided)
		if (is_due(watch, cgroup, urgency))
			settle(watch, cgroup,
			       has_vanished(watch, cgroup) ? route_of_vanished(watch, cgroup)
							   : default_route(watch, cgroup));
}
