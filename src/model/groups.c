#include "model/groups.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "stream/reader.h"

static struct traced_target *group_named(struct groups *groups, const struct traced_target *source,
					 const char *key)
{
	struct traced_target *group =
		table_find_or_add(&groups->by_key, key, strlen(key), sizeof(*group));
	struct traced_target **first =
		table_find_or_add(&groups->by_source, &source->facts.target,
				  sizeof(source->facts.target), sizeof(*first));

	*first = *first ?: group;
	if (group->strings[TARGET_ID])
		return group;
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		target_set_string(group, i, i == TARGET_ID || i == TARGET_NAME ? key : "");
	group->facts.target = source->facts.target;
	group->state = source->state;
	return group;
}

static struct traced_target *pod_of(struct groups *groups, const struct traced_target *source)
{
	struct traced_target *group = group_named(groups, source, source->strings[TARGET_POD]);

	if (!*group->strings[TARGET_POD]) {
		target_set_string(group, TARGET_POD, source->strings[TARGET_POD]);
		target_set_string(group, TARGET_RUNTIME, source->strings[TARGET_RUNTIME]);
	}
	return group;
}

static struct traced_target *namespace_of(struct groups *groups, const struct traced_target *source,
					  uint32_t inode)
{
	cleanup_free char *name = must_format("cgroup:[%" PRIu32 "]", inode);
	struct traced_target *group = group_named(groups, source, name);

	group->facts.namespaces[NAMESPACE_CGROUP] =
		(struct namespace_id){ source->facts.namespaces[NAMESPACE_CGROUP].dev, inode };
	return group;
}

/* It goes by the last name that it was seen with, and has its target's other facts. */
static struct traced_target *task_group_of(struct groups *groups,
					   const struct traced_target *source,
					   const struct record *record)
{
	struct record_thread task = *(const struct record_thread *)record_body(record);
	uint64_t named_ns = task.named_ns ?: record->time_ns;
	uint64_t start_ns = record_extras(record).thread_start_ns;

	if (groups->by == BY_PROCESS) {
		task.tid = 0;
		memcpy(task.comm, task.process_comm, sizeof(task.comm));
	}
	task.comm[sizeof(task.comm) - 1] = '\0';

	cleanup_free char *key =
		must_format("%u %u %u %u %" PRIu64, task.target, task.pid, task.tid, task.birth,
			    groups->by == BY_THREAD ? start_ns : 0);
	struct traced_target *group = group_named(groups, source, key);

	group->task_start_ns = group->container ? MIN(group->task_start_ns, start_ns) : start_ns;
	if (group->container &&
	    (named_ns < group->task_named_ns || strcmp(group->task.comm, task.comm) == 0)) {
		group->task_named_ns = MAX(group->task_named_ns, named_ns);
		return group;
	}

	cleanup_free char *id = must_format("%u", task.tid ?: task.pid);
	cleanup_free char *name = must_format("%s:%s", task.comm, id);

	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		target_set_string(group, i,
				  i == TARGET_ID     ? id
				  : i == TARGET_NAME ? name
						     : source->strings[i]);
	group->facts = source->facts;
	group->facts.pid = task.pid;
	group->task = task;
	group->task_named_ns = named_ns;
	group->container = "";
	return group;
}

struct traced_target *groups_find(struct groups *groups, struct traced_target *source,
				  const struct record *record)
{
	const struct record_thread *thread = record_body(record);

	switch (groups->by) {
	case BY_CONTAINER:
		return source;
	case BY_POD:
		return *source->strings[TARGET_POD] ? pod_of(groups, source) : source;
	case BY_CGROUP_NAMESPACE:
		return namespace_of(groups, source, thread->cgroup_namespace);
	default:
		return task_group_of(groups, source, record);
	}
}

static uint32_t id_of(const struct traced_target *group)
{
	return group->task.tid ?: group->task.pid;
}

static int compare_holders(const void *left, const void *right)
{
	const struct traced_target *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(id_of(a), id_of(b))
		       ?: compare_numbers(a->task_start_ns, b->task_start_ns);
}

/* Folded stacks and flame graphs have only the name, so the later holders of an id get a number. */
void groups_finish(struct groups *groups)
{
	ARRAY(struct traced_target *) holders = {};

	table_for_each(struct traced_target, group, &groups->by_key) {
		if (groups->by == BY_PROCESS)
			group->command_line =
				command_lines_find(&groups->command_lines, &group->task);
		if (group->container)
			*array_add(&holders) = group;
	}
	array_sort(&holders, compare_holders);
	for (size_t i = 1, first = 0; i < holders.count; i++) {
		struct traced_target *group = holders.items[i];

		if (id_of(group) != id_of(holders.items[first])) {
			first = i;
			continue;
		}

		cleanup_free char *name =
			must_format("%s#%zu", group->strings[TARGET_NAME], i - first + 1);

		target_set_string(group, TARGET_NAME, name);
	}
	array_free(&holders);
}

bool groups_absorb(struct groups *groups, const struct traced_target *source)
{
	if (groups->by == BY_POD && *source->strings[TARGET_POD])
		pod_of(groups, source);

	struct traced_target **group =
		table_find(&groups->by_source, &source->facts.target, sizeof(source->facts.target));

	if (!group)
		return false;
	/* It runs while any of its containers does. */
	(*group)->state = (*group)->facts.target == source->facts.target
				  ? source->state
				  : MIN((*group)->state, source->state);
	(*group)->frozen_ns = MAX((*group)->frozen_ns, source->frozen_ns);
	table_for_each(uint64_t, count, &source->advice)
		tally_add(&(*group)->advice, table_key(count), *count);
	return true;
}

void groups_clear(struct groups *groups)
{
	table_for_each(struct traced_target, group, &groups->by_key)
		target_release_all(group);
	table_clear(&groups->by_key);
	table_clear(&groups->by_source);
	command_lines_age(&groups->command_lines);
}
