#include "scope/runtimes/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "scope/runtimes/runtimes.h"

/* Only /proc shows that a pid was used again, and it is slow to read. */
#define RECHECK_NS (500 * NS_PER_MS)
#define CLOCK_SLACK_NS ((int64_t)NS_PER_SECOND)

static bool stat_process(pid_t pid, const char *file, struct stat *status)
{
	cleanup_free char *path = must_format("/proc/%d/%s", pid, file);

	return stat(path, status) == 0;
}

/* It runs as that user, or under any id in a user namespace that they made. */
static bool belongs_to(pid_t pid, uid_t user)
{
	cleanup_fd int fd = file_open(O_RDONLY, "/proc/%d/ns/user", pid);
	struct stat status;
	uid_t outermost_owner = 0;

	if (stat_process(pid, "", &status) && status.st_uid == user)
		return true;
	while (fd >= 0) {
		cleanup_fd int child = take_fd(&fd);

		fd = ioctl(child, NS_GET_PARENT);
		if (fd >= 0 && ioctl(child, NS_GET_OWNER_UID, &outermost_owner) < 0)
			return false;
	}
	return outermost_owner == user;
}

/* Below these only root makes cgroups. ".." is above this process's cgroup namespace. */
static bool is_run_by_root(const char *cgroup, bool is_at_top)
{
	return fnmatch("*.slice", cgroup, 0) == 0 || strcmp(cgroup, "..") == 0 ||
	       (is_at_top && strcmp(cgroup, "docker") == 0);
}

/* Whether the path has the container's cgroup in a place where no tenant can have made it. */
static bool has_genuine_cgroup(const struct container *container, const char *path)
{
	const char *end = container_cgroup_end(container, path);

	if (!end)
		return false;

	cleanup_free char *own = must(strndup(path, end - path));
	int depth = *container->cgroup_name != '/';

	for (const char *letter = container->cgroup_name; *letter; letter++)
		depth += *letter == '/';

	cleanup_free char *parents = path_ancestor(own, depth);

	for (char *rest = parents, *name; (name = strsep(&rest, "/"));)
		if (*name && !is_run_by_root(name, name == parents + 1))
			return false;
	return true;
}

/*
 * A cgroup's name alone would not do: a tenant can give it to a child cgroup. Nor would the file's
 * age alone, which is off by every step that the wall clock has made since.
 */
static bool fits_bare_pid(const struct sighting *sighting, const struct proc_stat *stat)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", sighting->container.pid);

	if (!memberships || !container_cgroup_end(&sighting->container, memberships))
		return false;
	for (char *rest = memberships, *line; (line = next_line(&rest));)
		if (has_genuine_cgroup(&sighting->container, strchrnul(line, '/')))
			return true;
	return proc_started_ns(stat) <= sighting->written_ns + CLOCK_SLACK_NS;
}

struct first_process *first_process_confirm(struct table *processes,
					    const struct sighting *sighting)
{
	const struct container *claim = &sighting->container;
	struct first_process *process = table_find(processes, &claim->pid, sizeof(claim->pid));
	struct proc_stat stat;
	struct stat pidns;

	if (claim->pid <= 0)
		return NULL;
	if (process && claim->start_ticks && !claim->owner)
		return process->start_ticks == claim->start_ticks ? process : NULL;
	if (!proc_read_stat(claim->pid, &stat) || stat.is_dead || stat.is_kernel_thread ||
	    !(claim->start_ticks ? stat.start_ticks == claim->start_ticks
				 : fits_bare_pid(sighting, &stat)) ||
	    (claim->owner && !belongs_to(claim->pid, claim->owner)))
		return NULL;
	if (process)
		return process->start_ticks == stat.start_ticks ? process : NULL;

	process = table_add(processes, &claim->pid, sizeof(claim->pid), sizeof(*process));
	process->start_ticks = stat.start_ticks;
	process->pidns_inode = stat_process(claim->pid, "ns/pid", &pidns) ? pidns.st_ino : 0;
	process->checked_ns = monotonic_ns();
	return process;
}

static bool has_ended(struct first_process *process, uint64_t now_ns, bool is_thorough)
{
	pid_t pid = *(const pid_t *)table_key(process);
	struct proc_stat stat;

	if (now_ns - process->checked_ns < RECHECK_NS) {
		if (!is_thorough)
			return kill(pid, 0) < 0 && errno == ESRCH;

		cleanup_fd int pidfd = syscall(SYS_pidfd_open, pid, 0);

		if (pidfd >= 0)
			return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0;
	}
	process->checked_ns = now_ns;
	return !proc_read_stat(pid, &stat) || stat.is_dead ||
	       stat.start_ticks != process->start_ticks;
}

bool first_processes_sweep(struct table *processes, bool is_thorough)
{
	size_t count = table_count(processes);
	uint64_t now_ns = monotonic_ns();

	table_for_each(struct first_process, process, processes) {
		if (!has_ended(process, now_ns, is_thorough))
			continue;
		free(process->listed_id);
		table_remove(processes, process);
	}
	return table_count(processes) < count;
}

void first_processes_release(struct table *processes)
{
	table_for_each(struct first_process, process, processes)
		free(process->listed_id);
	table_clear(processes);
}
