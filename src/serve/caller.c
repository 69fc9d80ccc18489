#include "serve/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/capabilities.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/root.h"
#include "scope/namespaces.h"

#define NO_USER ((uid_t)-1)

/* A process's namespaces of one kind: its own first, the server's last. */
struct lineage {
	uint64_t inodes[MAX_NAMESPACE_DEPTH];
	int count;
	/* For user namespaces: who made the one just below the server's. */
	uid_t maker;
};

static struct lineage lineage_of(pid_t pid, const char *kind)
{
	struct lineage lineage = { .maker = NO_USER };
	cleanup_fd int fd = file_open(O_RDONLY, "/proc/%d/ns/%s", pid, kind);

	while (fd >= 0 && lineage.count < MAX_NAMESPACE_DEPTH) {
		cleanup_fd int child = take_fd(&fd);

		lineage.inodes[lineage.count++] = namespace_of_fd(child).ino;
		fd = ioctl(child, NS_GET_PARENT);
		if (fd >= 0)
			ioctl(child, NS_GET_OWNER_UID, &lineage.maker);
	}
	return lineage;
}

static bool lineage_has(const struct lineage *lineage, uint64_t inode)
{
	for (int i = 0; i < lineage->count; i++)
		if (lineage->inodes[i] == inode)
			return true;
	return false;
}

static bool is_on_host(pid_t pid)
{
	cleanup_free char *path = must_format("/proc/%d/root", pid);
	struct statx root;

	return lineage_of(pid, "pid").count == 1 && lineage_of(pid, "user").count == 1 &&
	       statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &root) == 0 &&
	       root_is_of_host(&root);
}

static bool is_in(const struct target *home, pid_t pid)
{
	if (target_matches_by_namespace(home)) {
		struct lineage lineage = lineage_of(pid, "pid");

		return lineage_has(&lineage, home->namespaces[NAMESPACE_PID].ino);
	}

	cleanup_free char *memberships = file_read("/proc/%d/cgroup", pid);
	cleanup_free char *path =
		memberships ? cgroup_membership(memberships, home->cgroup.mount) : NULL;

	return path && path_below(path, home->cgroup.path);
}

/* A quick guess that errs only towards yes, since there may be thousands to ask. */
static bool may_hold(const struct container *container, const char *memberships,
		     const struct lineage *pids)
{
	array_for_each(directory, &container->cgroup_directories)
		if (strstr(memberships, basename(*directory)))
			return true;
	return (container->cgroup_name && strstr(memberships, container->cgroup_name)) ||
	       (container->pidns_inode != pids->inodes[pids->count - 1] &&
		lineage_has(pids, container->pidns_inode));
}

/* Root's before a user's, whose files prove nothing; then a pid namespace, then the deeper cgroup.
 */
static size_t nearness(const struct container *container, const struct target *home)
{
	return (container->owner ? 0 : 1 << 20) +
	       (target_matches_by_namespace(home)
			? ((size_t)1 << 16) + lineage_of(home->pid, "pid").count
			: strlen(home->cgroup.path));
}

static void find_container(struct caller *caller, const struct containers *containers,
			   const struct cgroup_layout *layout, const struct lineage *pids)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", caller->pid);
	uid_t maker = lineage_of(caller->pid, "user").maker;
	size_t best = 0;

	array_for_each(container, &containers->all) {
		cleanup(target_release) struct target home = target_new(SELECT_CONTAINER);
		struct error ignored;

		if (!container->pid || (container->owner && container->owner != maker) ||
		    !may_hold(container, memberships ?: "", pids) ||
		    target_from_container(&home, containers, container, layout, NULL, &ignored) <
			    0 ||
		    !is_in(&home, caller->pid) || nearness(container, &home) <= best)
			continue;
		best = nearness(container, &home);
		target_release(&caller->home);
		caller->container = container;
		caller->home = home;
		home = target_new(SELECT_CONTAINER);
	}
}

static uint64_t capabilities_of(pid_t pid)
{
	cleanup_free char *status = file_read("/proc/%d/status", pid);
	const char *line = status ? strstr(status, "\nCapPrm:") : NULL;

	return line ? strtoull(line + strlen("\nCapPrm:"), NULL, 16) : UINT64_MAX;
}

int caller_identify(struct caller *caller, const struct containers *containers,
		    const struct cgroup_layout *layout, struct error *err)
{
	struct lineage pids = lineage_of(caller->pid, "pid");
	bool is_known = pids.count && credentials_read(caller->pid, &caller->credentials);

	caller->home = target_new(SELECT_CONTAINER);
	if (is_known)
		find_container(caller, containers, layout, &pids);
	caller->pid_namespace = pids.inodes[0];
	caller->pid_depth = pids.count - 1;
	/* Any other user could show more by running a setuid program after its request. */
	caller->capabilities = caller->uid == 0 ? capabilities_of(caller->pid) : 0;

	bool is_placed = is_known && (caller->container || is_on_host(caller->pid));

	/* Last: if it is alive now, all that was read under its pid was its own. */
	if (!is_known || caller->capabilities == UINT64_MAX ||
	    caller->credentials.uid != caller->uid ||
	    poll(&(struct pollfd){ .fd = caller->pidfd, .events = POLLIN }, 1, 0) != 0)
		return error_set(err, -ESRCH,
				 "the process that connected has ended, or changed its user");
	if (!is_placed)
		return error_set(
			err, -EPERM,
			"this is neither the host nor a container that the server knows and can tell apart; see whether `ctbpf list` on the host shows it");
	return 0;
}

void caller_release(struct caller *caller)
{
	target_release(&caller->home);
}

bool caller_is_administrator(const struct caller *caller)
{
	return !caller->container && caller->capabilities & CAPABILITY(CAP_SYS_ADMIN);
}

char *caller_account(const struct caller *caller)
{
	if (caller->container && !caller->container->owner)
		return must_format("container %s", caller->container->id);
	return must_format("uid %u", caller->container ? caller->container->owner : caller->uid);
}

bool caller_owns(const struct caller *caller, pid_t pid)
{
	if (caller->container)
		return is_in(&caller->home, pid) &&
		       (!caller->container->owner ||
			lineage_of(pid, "user").maker == caller->container->owner);
	if (!is_on_host(pid))
		return caller->uid && lineage_of(pid, "user").maker == caller->uid;

	/* The files of a process that is not dumpable are root's. */
	cleanup_free char *path = must_format("/proc/%d/status", pid);
	cleanup_free char *status = file_read("%s", path);
	cleanup_free char *ids =
		must_format("\nUid:\t%u\t%u\t%u\t", caller->uid, caller->uid, caller->uid);
	struct stat file;

	return status && strstr(status, ids) && stat(path, &file) == 0 &&
	       file.st_uid == caller->uid && !(capabilities_of(pid) & ~caller->capabilities);
}

pid_t caller_pid_of(const struct caller *caller, pid_t pid)
{
	struct lineage lineage = lineage_of(pid, "pid");
	cleanup_free char *status = file_read("/proc/%d/status", pid);
	char *numbers = status ? strstr(status, "\nNSpid:") : NULL;
	pid_t seen = 0;

	if (!caller->pid_depth)
		return pid;
	if (!numbers || !lineage_has(&lineage, caller->pid_namespace))
		return 0;
	numbers += strlen("\nNSpid:");
	for (int depth = 0; depth <= caller->pid_depth; depth++)
		seen = strtol(numbers, &numbers, 10);
	return seen;
}

pid_t caller_find_process(const struct caller *caller,
			  bool (*test)(const struct caller *caller, pid_t pid, const void *context),
			  const void *context)
{
	cleanup_dir DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0 && test(caller, pid, context))
			return pid;
	}
	return 0;
}
