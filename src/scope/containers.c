#include "scope/containers.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/proc.h"
#include "scope/runtimes/runtimes.h"

#define MAX_LISTED 30

void containers_discover(struct containers *containers)
{
	containers_release(containers);
	/* runc comes last: the others run on it, and know better names. */
	docker_list(containers);
	podman_list(containers);
	runc_list(containers);
}

void containers_release(struct containers *containers)
{
	array_for_each(container, &containers->all) {
		free(container->id);
		free(container->name);
		free(container->image);
		free(container->pod);
		array_for_each(label, &container->labels)
			free(*label);
		array_free(&container->labels);
		array_for_each(directory, &container->cgroup_directories)
			free(*directory);
		array_free(&container->cgroup_directories);
	}
	array_free(&containers->all);
}

struct container *containers_with_id(const struct containers *containers, const char *id)
{
	array_for_each(container, &containers->all)
		if (strcmp(container->id, id) == 0)
			return container;
	return NULL;
}

struct container *containers_add(struct containers *containers, const char *runtime, const char *id,
				 const char *name, const char *image, pid_t pid)
{
	if (containers_with_id(containers, id))
		return NULL;

	struct container *container = array_add(&containers->all);

	container->runtime = runtime;
	container->id = must_copy_string(id);
	container->name = must_copy_string(name && *name ? name : id);
	container->image = image ? must_copy_string(image) : NULL;
	container->pid = pid;
	return container;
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
		if (container->pid && test(container, text) && count++ < MAX_LISTED)
			error_append(err, "\n  %-24s  %-16.16s  %s", container->name, container->id,
				     container->runtime);
	if (count > MAX_LISTED)
		error_append(err, "\n  and %zu more", count - MAX_LISTED);
	return count;
}

void containers_append_list(const struct containers *containers, struct error *err)
{
	error_append(err, "\nRunning containers:");
	if (!append_running(containers, is_any, "", err))
		error_append(err, " none found in Docker, podman or runc.");
	if (*containers->trouble.message)
		error_append(err, "\nSome may be missing: %s", containers->trouble.message);
}

/* kubectl prints "containerd://ID", and `docker inspect` "/NAME". */
static const char *without_decoration(const char *text)
{
	const char *scheme_end = strstr(text, "://");

	return scheme_end ? scheme_end + strlen("://") : after_prefix(text, "/") ?: text;
}

const struct container *containers_find(const struct containers *containers, const char *text,
					struct error *err)
{
	static container_test *const tests[] = { has_id_or_name, has_id_prefix };
	const char *wanted = without_decoration(text);
	const struct container *stopped = NULL;

	for (size_t i = 0; i < COUNT_OF(tests) && !stopped; i++) {
		const struct container *running = NULL;
		size_t count = 0;

		array_for_each(container, &containers->all) {
			if (!tests[i](container, wanted))
				continue;
			*(container->pid ? &running : &stopped) = container;
			count += container->pid != 0;
		}
		if (count == 1)
			return running;
		if (count > 1) {
			error_format(
				err,
				"'%s' is ambiguous; give more of the id of one of these containers:",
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

/*
 * The first process may have moved down, as systemd does, so the path is cut after the outermost
 * part that has the id. Below that the tenant chooses the names.
 */
static bool open_named_after_id(const struct container *container,
				const struct cgroup_layout *layout,
				const struct cgroup_mount *mount, char *path, struct cgroup *cgroup)
{
	char *id = strstr(path, container->id);

	if (!id)
		return false;
	*strchrnul(id, '/') = '\0';
	return cgroup_open_path(cgroup, layout, mount, path);
}

static bool open_stated(const struct container *container, const struct cgroup_layout *layout,
			const struct cgroup_mount *mount, const char *path, struct cgroup *cgroup)
{
	array_for_each(directory, &container->cgroup_directories) {
		if (cgroup_open_directory(cgroup, layout, *directory) && cgroup->mount == mount &&
		    !cgroup_is_root(cgroup) && path_below(path, cgroup->path))
			return true;
		cgroup_close(cgroup);
	}
	return false;
}

static bool open_in(const struct container *container, const struct cgroup_layout *layout,
		    const struct cgroup_mount *mount, const char *memberships,
		    struct cgroup *cgroup)
{
	cleanup_free char *path = mount ? cgroup_membership(memberships, mount->hierarchy) : NULL;

	return path && (container->cgroup_directories.count
				? open_stated(container, layout, mount, path, cgroup)
				: open_named_after_id(container, layout, mount, path, cgroup));
}

int container_open_cgroup(const struct containers *containers, const struct container *container,
			  const struct cgroup_layout *layout, const struct cgroup_mount *preferred,
			  struct cgroup *cgroup, struct error *err)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", container->pid);

	(void)containers;
	if (!memberships)
		return error_set(err, -ESRCH, "container %s has ended", container->name);
	if (open_in(container, layout, preferred, memberships, cgroup))
		return 0;
	array_for_each(mount, &layout->mounts)
		if (open_in(container, layout, mount, memberships, cgroup))
			return 0;
	return error_set(err, -ENOTUNIQ, "container %s has no cgroup of its own", container->name);
}

int container_open_pidns(const struct containers *containers, const struct container *container,
			 struct error *err)
{
	(void)containers;
	if (proc_status_number(container->pid, "NSpid") != 1)
		return error_set(
			err, -ENOTUNIQ,
			"container %s has neither a cgroup nor a pid namespace of its own, so it cannot be told apart; try --pid %d",
			container->name, container->pid);

	int fd = file_open(O_RDONLY, "/proc/%d/ns/pid", container->pid);

	return fd < 0 ? error_set(err, -ESRCH, "container %s has ended", container->name) : fd;
}
