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
	/* In the layer of parts: the part that it lies in, or 0. */
	enum tag part;
	/* All is known of it but, perhaps, where the results of its whole go. */
	bool is_closed;
};

static void poke_on_cgroup_event(void *discovery, const struct event *event)
{
	if (event->type == EVENT_CGROUP_ENTERED || event->type == EVENT_CGROUP_EXEC)
		discovery_poke(discovery);
}

void watch_install(struct watch *watch, struct tracer *tracer, struct target_table *targets,
		   struct scope *scope)
{
	*watch = (struct watch){ .tracer = tracer,
				 .targets = targets,
				 .parts = { .tracer = tracer, .targets = targets } };
	array_for_each(part, &scope->parts)
		parts_add(&watch->parts, part, false);
}

int watch_start(struct watch *watch, struct survey *survey, struct error *err)
{
	struct tracer *tracer = watch->tracer;

	if (!scope_watches(tracer->scope))
		return 0;
	watch->discovery = discovery_start(survey, ring_reader_fd(tracer->ring_reader), err);
	if (!watch->discovery)
		return -EAGAIN;
	ring_reader_also_show(tracer->ring_reader, poke_on_cgroup_event, watch->discovery);
	return 0;
}

void watch_release(struct watch *watch)
{
	discovery_free(watch->discovery);
	targets_release(&watch->found);
	table_clear(&watch->undecided);
	parts_release(&watch->parts);
}

void watch_collect(struct watch *watch, enum urgency urgency)
{
	if (!watch->discovery)
		return;
	if (urgency == DECIDE_ALL)
		discovery_wait_for_look(watch->discovery);
	watch->looked_ns = discovery_take(watch->discovery, &watch->found, &watch->refusal);
}

/* The tag of the deepest entry of its layer that the cgroup lies in, or NO_TARGET. */
static enum tag enclosing_tag(const struct watch *watch, const struct undecided *cgroup)
{
	for (uint32_t level = cgroup->event.level + 1; level-- > 0;) {
		uint32_t entry = filter_entry(
			&watch->tracer->loader,
			(struct scope_key){ cgroup->event.ancestors[level], cgroup->event.layer });

		if (entry && !(entry & PROVISIONAL_BIT))
			return entry;
	}
	return NO_TARGET;
}

void watch_handle(struct watch *watch, const struct event *event)
{
	const struct cgroup_event *cgroup = (const void *)event;

	if (event->type == EVENT_CGROUP_ENTERED) {
		struct undecided *added = table_add(&watch->undecided, &cgroup->tag,
						    sizeof(cgroup->tag), sizeof(*added));

		*added = (struct undecided){ .event = *(const struct cgroup_entered_event *)event,
					     .entered_ns = monotonic_ns() };
		/* At once, since that part may end first. */
		if (added->event.layer == LAYER_PARTS)
			added->part = enclosing_tag(watch, added);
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

static void stop_collecting(struct watch *watch, const struct undecided *cgroup)
{
	filter_remove(&watch->tracer->loader,
		      (struct scope_key){ own_id(cgroup), cgroup->event.layer },
		      cgroup->event.cgroup.tag | PROVISIONAL_BIT);
}

static void settle(struct watch *watch, struct undecided *cgroup, enum target_number number)
{
	enum tag tag = cgroup->event.cgroup.tag;

	stop_collecting(watch, cgroup);
	routes_set(&watch->tracer->routes, tag, number);
	table_remove(&watch->undecided, cgroup);
}

/* The target that the cgroup lies in, or ROUTE_UNDECIDED. */
static enum target_number enclosing_route(const struct watch *watch, const struct undecided *cgroup)
{
	enum tag tag = enclosing_tag(watch, cgroup);

	if (tag == IGNORED_TAG)
		return ROUTE_NOWHERE;
	return tag ? routes_get(&watch->tracer->routes, tag) : ROUTE_UNDECIDED;
}

static enum target_number default_route(const struct watch *watch, const struct undecided *cgroup)
{
	return enclosing_route(watch, cgroup) ?: watch->targets->host_number ?: ROUTE_NOWHERE;
}

/* The watched hierarchy is the first, so its space is just the layer. */
static bool lies_in(const struct undecided *cgroup, struct scope_key key)
{
	for (uint32_t level = 0; key.space == cgroup->event.layer && level <= cgroup->event.level;
	     level++)
		if (cgroup->event.ancestors[level] == key.id)
			return true;
	return false;
}

static void admit(struct watch *watch, struct target *target)
{
	bool is_refused = !target_matches_by_cgroup(target) && !target_matches_by_namespace(target);
	bool is_from_start = false;
	struct scope_key key = filter_key_of(&watch->tracer->loader, target);
	const struct target_entry *entry = target->choice == CHOICE_NOT_SELECTED
						   ? NULL
						   : target_table_add(watch->targets, target);

	table_for_each(struct undecided, cgroup, &watch->undecided) {
		if (lies_in(cgroup, key)) {
			settle(watch, cgroup,
			       entry && !entry->is_installed ? entry->number
							     : default_route(watch, cgroup));
			is_from_start = true;
		}
	}
	if (!entry)
		return;
	if (is_refused)
		target_table_advise(watch->targets, entry, watch->refusal.message);
	else if (!entry->is_installed)
		target_table_advise(
			watch->targets, entry,
			"It is not counted: the kernel's table is full, or its cgroup is in a hierarchy that is not watched.");
	else if (!is_from_start && entry->target.kind == SELECT_CONTAINER)
		target_table_advise(watch->targets, entry,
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
	cleanup_free char *pids = cgroup_read_pids(fd);

	return !pids || !*pids;
}

/* A service ran beside the tracer; what ran in namespaces of its own was most likely a container.
 */
static enum target_number route_of_vanished(struct watch *watch, const struct undecided *cgroup)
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

	return target_table_add_vanished(watch->targets, path, own_id(cgroup));
}

static enum target_number route_in_whole(struct watch *watch, const struct undecided *cgroup,
					 enum target_number whole)
{
	if (cgroup->part)
		return parts_route(&watch->parts, cgroup->part, whole);
	if (!cgroup->is_isolated || selection_is_bounded(watch->tracer->scope->selection) ||
	    !has_vanished(watch, cgroup))
		return whole;

	cleanup_free char *path = path_of(watch, cgroup);
	const struct target_entry *around = target_table_numbered(watch->targets, whole);

	if (around && around->target.cgroup.path && strcmp(around->target.cgroup.path, path) == 0)
		return whole;
	return target_table_add_vanished(watch->targets, path, own_id(cgroup));
}

static void settle_in_parts(struct watch *watch, struct undecided *cgroup)
{
	struct loader *loader = &watch->tracer->loader;
	enum tag tag = cgroup->event.cgroup.tag;

	/* First, so that no claim comes after this look. */
	stop_collecting(watch, cgroup);

	enum target_number whole = routes_get(&watch->tracer->routes, filter_claim(loader, tag));

	cgroup->is_closed = true;
	if (whole == ROUTE_UNDECIDED)
		return;
	filter_drop_claim(loader, tag);
	settle(watch, cgroup,
	       whole == ROUTE_NOWHERE ? whole : route_in_whole(watch, cgroup, whole));
}

static void admit_part(struct watch *watch, struct target *part)
{
	struct scope_key key = filter_key_of(&watch->tracer->loader, part);
	bool is_late = true;

	table_for_each(struct undecided, cgroup, &watch->undecided)
		is_late &= !lies_in(cgroup, key);
	parts_add(&watch->parts, part, is_late);
	table_for_each(struct undecided, cgroup, &watch->undecided) {
		if (lies_in(cgroup, key)) {
			cgroup->part = enclosing_tag(watch, cgroup);
			cgroup->is_closed = true;
		}
	}
}

static bool is_due(const struct watch *watch, const struct undecided *cgroup, enum urgency urgency)
{
	uint64_t patience_ns = STATE_PATIENCE_NS;
	bool is_in_parts = cgroup->event.layer == LAYER_PARTS;

	if (urgency == DECIDE_FOR_INTERVAL &&
	    (is_in_parts ? cgroup->part : enclosing_route(watch, cgroup)))
		patience_ns = 0;
	else if (urgency == DECIDE_FOR_INTERVAL && (is_in_parts || watch->targets->host_number))
		patience_ns = INTERVAL_PATIENCE_NS;
	return urgency == DECIDE_ALL || cgroup->is_closed ||
	       watch->looked_ns > (cgroup->removed_ns ?: cgroup->entered_ns + patience_ns);
}

void watch_decide(struct watch *watch, enum urgency urgency)
{
	array_for_each(target, &watch->found)
		(target->is_part ? admit_part : admit)(watch, target);
	targets_release(&watch->found);
	table_for_each(struct undecided, cgroup, &watch->undecided)
		if (cgroup->event.layer == LAYER_TARGETS && is_due(watch, cgroup, urgency))
			settle(watch, cgroup,
			       has_vanished(watch, cgroup) ? route_of_vanished(watch, cgroup)
							   : default_route(watch, cgroup));
	table_for_each(struct undecided, cgroup, &watch->undecided)
		if (cgroup->event.layer == LAYER_PARTS && is_due(watch, cgroup, urgency))
			settle_in_parts(watch, cgroup);
	parts_update(&watch->parts);
}
