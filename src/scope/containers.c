#include "scope/containers.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/parse.h"

#define MAX_LISTED 30

void container_release(struct container *container)
{
	free(container->id);
	free(container->name);
	free(container->image);
	free(container->pod);
	free(container->cgroup_name);
	array_for_each(label, &container->labels)
		free(*label);
	array_free(&container->labels);
	array_for_each(directory, &container->cgroup_directories)
		free(*directory);
	array_free(&container->cgroup_directories);
}

void containers_clear(struct containers *containers)
{
	array_for_each(container, &containers->all)
		container_release(container);
	array_free(&containers->all);
	table_clear(&containers->by_id);
	table_clear(&containers->by_pid);
	table_clear(&containers->places);
}

struct container *containers_with_id(const struct containers *containers, const char *id)
{
	const size_t *index = table_find(&containers->by_id, id, strlen(id));

	return index ? &containers->all.items[*index] : NULL;
}

struct container *containers_with_pid(const struct containers *containers, pid_t pid)
{
	const size_t *index = table_find(&containers->by_pid, &pid, sizeof(pid));

	return index ? &containers->all.items[*index] : NULL;
}

/* Who claims one cgroup or pid namespace. */
struct place {
	size_t first_index;
	bool is_shared;
};

/* Root's containers come first, so what a user claims cannot take a place from them. */
static void claim_place(struct containers *containers, size_t index, const char *name)
{
	struct place *place = table_find(&containers->places, name, strlen(name));
	const struct container *all = containers->all.items;

	if (!place) {
		place = table_add(&containers->places, name, strlen(name), sizeof(*place));
		place->first_index = index;
	} else if (place->first_index != index &&
		   (!all[index].owner || all[index].owner == all[place->first_index].owner)) {
		place->is_shared = true;
	}
}

static bool shares_place(const struct containers *containers, const struct container *container,
			 const char *name)
{
	const struct place *place = table_find(&containers->places, name, strlen(name));
	const struct container *first = place ? &containers->all.items[place->first_index] : NULL;

	return place && (strcmp(first->id, container->id) == 0
				 ? place->is_shared
				 : !first->owner || first->owner == container->owner);
}

static char *pidns_place(const struct container *container)
{
	return must_format("pid:[%" PRIu64 "]", container->pidns_inode);
}

bool container_shares_cgroup(const struct containers *containers, const struct container *container,
			     const char *directory, const char *path)
{
	return shares_place(containers, container, directory) ||
	       shares_place(containers, container, path);
}

bool container_shares_pidns(const struct containers *containers, const struct container *container)
{
	cleanup_free char *name = pidns_place(container);

	return shares_place(containers, container, name);
}

static void index_running(struct containers *containers, size_t index)
{
	const struct container *container = &containers->all.items[index];
	cleanup_free char *pidns = pidns_place(container);

	*(size_t *)table_find_or_add(&containers->by_pid, &container->pid, sizeof(pid_t),
				     sizeof(size_t)) = index;
	claim_place(containers, index, pidns);
	if (container->cgroup_name && *container->cgroup_name == '/')
		claim_place(containers, index, container->cgroup_name);
	array_for_each(directory, &container->cgroup_directories)
		claim_place(containers, index, *directory);
}

static char *copy_unless_empty(const char *text)
{
	return text && *text ? must_copy_string(text) : NULL;
}

struct container *containers_add(struct containers *containers, const struct container *container)
{
	size_t index = containers->all.count;

	if (containers_with_id(containers, container->id) ||
	    (containers->is_for_user &&
	     (!container->owner || container->owner != containers->user)))
		return NULL;

	struct container *copy = array_add(&containers->all);

	*copy = (struct container){
		.id = must_copy_string(container->id),
		.name = copy_unless_empty(container->name) ?: must_copy_string(container->id),
		.runtime = container->runtime,
		.image = copy_unless_empty(container->image),
		.pod = copy_unless_empty(container->pod),
		.is_pause = container->is_pause,
		.pid = container->pid,
		.start_ticks = container->start_ticks,
		.pidns_inode = container->pidns_inode,
		.sandbox_pid = container->sandbox_pid,
		.owner = container->owner,
		.cgroup_name = copy_unless_empty(container->cgroup_name),
	};
	array_for_each(label, &container->labels)
		*array_add(&copy->labels) = must_copy_string(*label);
	array_for_each(directory, &container->cgroup_directories)
		*array_add(&copy->cgroup_directories) = must_copy_string(*directory);
	*(size_t *)table_add(&containers->by_id, copy->id, strlen(copy->id), sizeof(size_t)) =
		index;
	if (copy->pid)
		index_running(containers, index);
	return copy;
}

/* As in /docker/ID, docker-ID.scope and libpod-ID; a monitor is in libpod-conmon-ID.scope. */
const char *container_cgroup_end(const struct container *container, const char *path)
{
	const char *name = container->cgroup_name;

	for (const char *at = path; name && *name && (at = strstr(at, name)); at++) {
		const char *end = after_prefix(at + strlen(name), ".scope") ?: at + strlen(name);
		size_t monitor_length = strlen("conmon-");

		if ((*name == '/' || (at > path && !isalnum((unsigned char)at[-1]))) &&
		    (!*end || *end == '/' || *end == '\n') &&
		    !((size_t)(at - path) >= monitor_length &&
		      after_prefix(at - monitor_length, "conmon-")))
			return end;
	}
	return NULL;
}

typedef bool container_test(const struct container *container, const char *text);

static bool has_id_or_name(const struct container *container, const char *text)
{
	return strcmp(container->id, text) == 0 || strcmp(container->name, text) == 0;
}

static bool has_id_prefix(const struct container *container, const char *text)
{
	return *text && strncasecmp(container->id, text, strlen(text)) == 0;
}

static bool is_any(const struct container *container, const char *text)
{
	return container && text;
}

static size_t append_running(const struct containers *containers, container_test *test,
			     const char *text, struct error *err)
{
	size_t count = 0;

	array_for_each(container, &containers->all)
		if ((container_is_workload(container) || container_is_sandboxed(container)) &&
		    test(container, text) && count++ < MAX_LISTED)
			error_append(err, "\n  %-24s  %-16.16s  %s%s%s%s", container->name,
				     container->id, container->runtime,
				     container->sandbox_pid ? ", sandboxed" : "",
				     container->pod ? ", pod " : "", container->pod ?: "");
	if (count > MAX_LISTED)
		error_append(err, "\n  and %zu more", count - MAX_LISTED);
	return count;
}

void containers_append_list(const struct containers *containers, struct error *err)
{
	error_append(err, "\nRunning containers:");
	if (!append_running(containers, is_any, "", err))
		error_append(err, " none found.");
	if (*containers->trouble.message)
		error_append(err, "\nSome may be missing: %s", containers->trouble.message);
}

/* kubectl prints "containerd://ID", and `docker inspect` "/NAME". */
static const char *without_decoration(const char *text)
{
	const char *scheme_end = strstr(text, "://");

	return scheme_end ? scheme_end + strlen("://") : after_prefix(text, "/") ?: text;
}

static bool is_spelled_with_runtime(const struct container *container, const char *text)
{
	const char *id = after_prefix(after_prefix(text, container->runtime) ?: "", "://");

	return id && has_id_or_name(container, id);
}

const struct container *containers_find(const struct containers *containers, const char *text,
					struct error *err)
{
	static container_test *const tests[] = { is_spelled_with_runtime, has_id_or_name,
						 has_id_prefix };
	const struct container *stopped = NULL;

	for (size_t i = 0; i < COUNT_OF(tests) && !stopped; i++) {
		const char *wanted = i ? without_decoration(text) : text;
		const struct container *running = NULL;
		size_t count = 0;

		array_for_each(container, &containers->all) {
			if (container->is_pause || !tests[i](container, wanted))
				continue;
			*(container->pid || container->sandbox_pid ? &running : &stopped) =
				container;
			count += container->pid || container->sandbox_pid;
		}
		if (count == 1 && running->sandbox_pid) {
			container_explain_sandbox(running, err);
			return NULL;
		}
		if (count == 1)
			return running;
		if (count > 1) {
			error_format(
				err,
				"'%s' is ambiguous; give the id, or RUNTIME://ID, of one of these containers:",
				text);
			append_running(containers, tests[i], wanted, err);
			return NULL;
		}
	}
	if (stopped)
		error_format(err, "container %s (%s) is not running; start it first.",
			     stopped->name, stopped->runtime);
	else
		error_format(err, "no container has the name or id '%s'.", text);
	containers_append_list(containers, err);
	return NULL;
}
