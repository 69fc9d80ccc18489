/* Finds what holds a container and nothing else: a cgroup, or failing that its pid namespace. */
#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"
#include "scope/containers.h"

static bool is_running(const struct container *container)
{
	struct proc_stat stat;

	return proc_read_stat(container->pid, &stat) && !stat.is_dead &&
	       stat.start_ticks == container->start_ticks;
}

static int has_ended(const struct container *container, struct error *err)
{
	return error_set(err, -ESRCH, "container %s has ended; start it again", container->name);
}

/* False if it cannot be known. */
static bool is_outside_pidns(pid_t pid, uint64_t inode)
{
	cleanup_fd int fd = inode ? file_open(O_RDONLY, "/proc/%d/ns/pid", pid) : -1;
	struct stat status;

	while (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino != inode) {
		cleanup_fd int child = take_fd(&fd);

		fd = ioctl(child, NS_GET_PARENT);
		if (fd < 0)
			return true;
	}
	return false;
}

/* `runc exec` enters the cgroup before the namespaces. */
static bool is_on_its_way_in(pid_t pid)
{
	cleanup_free char *program = file_read("/proc/%d/cmdline", pid);

	return !program || !*program || strcmp(basename(program), "runc") == 0;
}

static bool is_stranger(const struct containers *containers, const struct container *container,
			pid_t pid)
{
	const struct container *other = containers_with_pid(containers, pid);
	struct proc_stat stat;

	if (pid == container->pid || !proc_read_stat(pid, &stat) || stat.is_dead)
		return false;
	if (other && (!other->owner || other->owner == container->owner))
		return true;
	return (stat.start_ticks < container->start_ticks ||
		is_outside_pidns(pid, container->pidns_inode)) &&
	       !is_on_its_way_in(pid);
}

static bool is_its_own(const struct containers *containers, const struct container *container,
		       const struct cgroup *cgroup)
{
	cleanup_free char *directory = cgroup_mount_directory(cgroup->mount, cgroup->path);
	struct stat status;

	if (cgroup_is_root(cgroup) || !directory ||
	    container_shares_cgroup(containers, container, directory, cgroup->path))
		return false;
	/* A user's files can point at any cgroup. */
	if (container->owner &&
	    (fstat(cgroup->fd, &status) < 0 || status.st_uid != container->owner))
		return false;

	cleanup_free char *pids = cgroup_read_pids(cgroup->fd);

	for (char *rest = pids, *line; (line = next_line(&rest));)
		if (is_stranger(containers, container, strtol(line, NULL, 10)))
			return false;
	return true;
}

/* The first process is at `path`, which may be further down: systemd moves itself. */
static bool open_claimed(const struct container *container, const struct cgroup_layout *layout,
			 const struct cgroup_mount *mount, char *path, struct cgroup *cgroup)
{
	array_for_each(directory, &container->cgroup_directories) {
		const char *rest = path_below(*directory, mount->directory);
		cleanup_free char *stated =
			rest ? must_format("%s%s", strcmp(mount->root, "/") == 0 ? "" : mount->root,
					   rest)
			     : NULL;

		if (stated && *stated && path_below(path, stated))
			return cgroup_open_path(cgroup, layout, mount, stated);
	}

	const char *end = container_cgroup_end(container, path);

	if (!end)
		return false;
	path[end - path] = '\0';
	return cgroup_open_path(cgroup, layout, mount, path);
}

static bool open_in(const struct containers *containers, const struct container *container,
		    const struct cgroup_layout *layout, const struct cgroup_mount *mount,
		    const char *memberships, struct cgroup *cgroup)
{
	cleanup_free char *path = cgroup_membership(memberships, mount);

	if (!path || !open_claimed(container, layout, mount, path, cgroup))
		return false;
	if (is_its_own(containers, container, cgroup))
		return true;
	cgroup_close(cgroup);
	return false;
}

int container_open_cgroup(const struct containers *containers, const struct container *container,
			  const struct cgroup_layout *layout, const struct cgroup_mount *preferred,
			  struct cgroup *cgroup, struct error *err)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", container->pid);

	if (!memberships || !is_running(container))
		return has_ended(container, err);
	if (preferred && open_in(containers, container, layout, preferred, memberships, cgroup))
		return 0;
	array_for_each(mount, &layout->mounts)
		if (mount != preferred &&
		    open_in(containers, container, layout, mount, memberships, cgroup))
			return 0;
	if (!is_running(container))
		return has_ended(container, err);
	return error_set(
		err, -ENOTUNIQ,
		"container %s has no cgroup of its own, so it cannot be told apart by one; try --pidns /proc/%d/ns/pid",
		container->name, container->pid);
}

void container_explain_sandbox(const struct container *container, struct error *err)
{
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", container->sandbox_pid);
	const struct cgroup_mount *mount = memberships && cgroup_layout_read(&layout, err) == 0
						   ? cgroup_layout_with(&layout, "pids")
						   : NULL;
	cleanup_free char *path = mount ? cgroup_membership(memberships, mount) : NULL;
	cleanup_free char *directory = path ? cgroup_mount_directory(mount, path) : NULL;

	error_format(
		err,
		"container %s is sandboxed by gVisor, which hides its processes, system calls and stacks; the sandbox's own CPU time, waits and disk I/O can be traced with ",
		container->name);
	if (directory && strcmp(path, "/") != 0)
		error_append(err, "--cgroup %s", directory);
	else
		error_append(err, "--pid %d", container->sandbox_pid);
}

int container_open_pidns(const struct containers *containers, const struct container *container,
			 struct error *err)
{
	cleanup_fd int fd = file_open(O_RDONLY, "/proc/%d/ns/pid", container->pid);
	int cause = errno;
	/* Process 1 of the tracer's own namespace is no container's. */
	bool leads = container->pid != 1 && proc_status_number(container->pid, "NSpid") == 1;

	if (!is_running(container))
		return has_ended(container, err);
	if (fd < 0)
		return error_set(err, -cause,
				 "cannot open the pid namespace of container %s: %s; use sudo",
				 container->name, strerror(cause));
	if (!leads || container_shares_pidns(containers, container))
		return error_set(
			err, -ENOTUNIQ,
			"container %s has neither a cgroup nor a pid namespace of its own, so it cannot be told apart; try --pid %d",
			container->name, container->pid);
	return take_fd(&fd);
}
