#include "capture/neighbour_names.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/filter.h"
#include "capture/target_table.h"

/* Beyond this, names are forgotten and looked up again. */
#define MAX_NAMED_CGROUPS 16384
/* A removed cgroup's name is kept for at least this long, for the sums that are still to come. */
#define SWEEP_NS (5 * NS_PER_SECOND)

bool neighbour_names_init(struct neighbour_names *names, struct tracer *tracer)
{
	const struct cgroup_layout *layout = &tracer->scope->layout;

	*names = (struct neighbour_names){ .tracer = tracer,
					   .neighbours = { .layout = layout,
							   .mount = filter_first_hierarchy(
								   &tracer->loader, layout) } };
	return names->neighbours.mount;
}

static char *path_of(const struct neighbour_names *names, uint32_t cgroup_id)
{
	return names->neighbours.mount ? neighbours_path(&names->neighbours, cgroup_id) : NULL;
}

static void forget(struct neighbour_names *names, struct neighbour *neighbour)
{
	free(neighbour->name);
	free(neighbour->pod);
	table_remove(&names->by_cgroup, neighbour);
}

static void forget_names(struct neighbour_names *names)
{
	table_for_each(struct neighbour, neighbour, &names->by_cgroup)
		forget(names, neighbour);
}

void neighbour_names_sweep(struct neighbour_names *names)
{
	if (monotonic_ns() - names->swept_ns < SWEEP_NS)
		return;
	names->swept_ns = monotonic_ns();
	table_for_each(struct neighbour, neighbour, &names->by_cgroup) {
		cleanup_free char *path = path_of(names, *(const uint32_t *)table_key(neighbour));

		if (neighbour->was_removed)
			forget(names, neighbour);
		else
			neighbour->was_removed = !path;
	}
}

/* That saves reading the state of every container again. */
static const struct target *traced_container_at(const struct neighbour_names *names,
						const char *path)
{
	table_for_each(struct target_entry, entry, &names->tracer->targets->entries)
		if (entry->target.kind == SELECT_CONTAINER &&
		    target_matches_by_cgroup(&entry->target) &&
		    entry->target.cgroup.mount->hierarchy == names->neighbours.mount->hierarchy &&
		    strcmp(entry->target.cgroup.path, path) == 0)
			return &entry->target;
	return NULL;
}

static struct neighbour describe(struct neighbour_names *names, uint32_t cgroup_id)
{
	cleanup_free char *path = path_of(names, cgroup_id);
	const struct target *traced = path ? traced_container_at(names, path) : NULL;

	if (traced)
		return (struct neighbour){ .kind = TIME_BEHIND_CONTAINER,
					   .name = must_copy_string(traced->name),
					   .pod = must_copy_string(traced->pod ?: "") };

	const struct container *container =
		path ? neighbours_container(&names->neighbours, path) : NULL;

	if (container)
		return (struct neighbour){ .kind = TIME_BEHIND_CONTAINER,
					   .name = must_copy_string(container->name),
					   .pod = must_copy_string(container->pod ?: "") };
	if (!path)
		return (struct neighbour){ .kind = TIME_BEHIND_UNKNOWN };
	table_for_each(struct target_entry, entry, &names->tracer->targets->entries)
		if (entry->target.kind == SELECT_CGROUP && !entry->target.is_everything &&
		    path_below(path, entry->target.cgroup.path))
			return (struct neighbour){ .kind = TIME_BEHIND_CONTAINER,
						   .name = must_copy_string(entry->target.name) };
	return (struct neighbour){ .kind = TIME_BEHIND_HOST, .name = take_pointer(path) };
}

const struct neighbour *neighbour_names_find(struct neighbour_names *names, uint32_t cgroup_id)
{
	struct neighbour *neighbour = table_find(&names->by_cgroup, &cgroup_id, sizeof(cgroup_id));

	if (neighbour) {
		neighbour->was_removed = false;
		return neighbour;
	}
	if (table_count(&names->by_cgroup) == MAX_NAMED_CGROUPS)
		forget_names(names);
	neighbour = table_add(&names->by_cgroup, &cgroup_id, sizeof(cgroup_id), sizeof(*neighbour));
	*neighbour = describe(names, cgroup_id);
	return neighbour;
}

const struct neighbour *neighbour_names_of_process(struct neighbour_names *names, pid_t pid)
{
	const struct cgroup_mount *mount = names->neighbours.mount;
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", pid);
	cleanup_free char *path =
		memberships && mount ? cgroup_membership(memberships, mount) : NULL;
	cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;

	if (path)
		cgroup_open_path(&cgroup, names->neighbours.layout, mount, path);
	return neighbour_names_find(names, cgroup.id);
}

void neighbour_names_release(struct neighbour_names *names)
{
	forget_names(names);
	neighbours_release(&names->neighbours);
}
