#include "scope/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/parse.h"
#include "base/proc.h"

static struct namespace_id namespace_of_process(pid_t pid, enum namespace_kind kind)
{
	cleanup_free char *path = must_format("/proc/%d/ns/%s", pid, namespace_names[kind]);
	struct stat status;

	if (stat(path, &status) < 0)
		return (struct namespace_id){};
	return (struct namespace_id){ status.st_dev, status.st_ino };
}

void namespaces_of_process(pid_t pid, struct namespace_id namespaces[NAMESPACE_COUNT])
{
	for (int kind = 0; kind < NAMESPACE_COUNT; kind++)
		namespaces[kind] = namespace_of_process(pid, kind);
}

struct namespace_id namespace_of_fd(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 ? (struct namespace_id){}
				      : (struct namespace_id){ status.st_dev, status.st_ino };
}

/* Its process 1; or any other, since that of the tracer's own namespace may be out of reach. */
static pid_t find_inhabitant(enum namespace_kind kind, uint64_t inode, bool *is_best)
{
	cleanup_dir DIR *processes = opendir("/proc");
	pid_t inhabitant = 0;

	*is_best = false;
	for (struct dirent *entry;
	     inode && processes && !*is_best && (entry = readdir(processes));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0 && namespace_of_process(pid, kind).ino == inode) {
			inhabitant = pid;
			*is_best = kind != NAMESPACE_PID || proc_status_number(pid, "NSpid") == 1;
		}
	}
	return inhabitant;
}

bool namespace_has_process(enum namespace_kind kind, uint64_t inode)
{
	bool is_best;

	return find_inhabitant(kind, inode, &is_best);
}

static int open_path(const char *path, bool wants_pid, enum namespace_kind *kind, struct error *err)
{
	static const int types[NAMESPACE_COUNT] = {
		[NAMESPACE_PID] = CLONE_NEWPID,	  [NAMESPACE_CGROUP] = CLONE_NEWCGROUP,
		[NAMESPACE_MNT] = CLONE_NEWNS,	  [NAMESPACE_NET] = CLONE_NEWNET,
		[NAMESPACE_IPC] = CLONE_NEWIPC,	  [NAMESPACE_UTS] = CLONE_NEWUTS,
		[NAMESPACE_USER] = CLONE_NEWUSER, [NAMESPACE_TIME] = CLONE_NEWTIME,
	};
	const char *example = wants_pid ? "/proc/PID/ns/pid" : "/proc/PID/ns/net";
	cleanup_fd int handle = file_open(O_PATH, "%s", path);
	struct statfs filesystem;

	if (handle < 0 || fstatfs(handle, &filesystem) < 0)
		return error_from_errno(err, "%s a file such as %s, and cannot open %s",
					wants_pid ? "--pidns takes an inode number or"
						  : "--ns takes",
					example, path);

	cleanup_fd int fd = filesystem.f_type == NSFS_MAGIC
				    ? file_open(O_RDONLY, "/proc/self/fd/%d", handle)
				    : -1;

	for (*kind = 0; fd >= 0 && *kind < (wants_pid ? NAMESPACE_PID + 1 : NAMESPACE_COUNT);
	     ++*kind)
		if (ioctl(fd, NS_GET_NSTYPE) == types[*kind])
			return take_fd(&fd);
	return error_set(err, -EINVAL, "%s is not a %snamespace; give a file such as %s", path,
			 wants_pid ? "pid " : "", example);
}

static bool parse_inode(const char *text, bool wants_pid, enum namespace_kind *kind,
			uint64_t *inode)
{
	*kind = NAMESPACE_PID;
	if (wants_pid && parse_count(text, 0, UINT64_MAX, inode))
		return true;
	for (; *kind < (wants_pid ? NAMESPACE_PID + 1 : NAMESPACE_COUNT); ++*kind) {
		const char *rest = after_prefix(text, namespace_names[*kind]);
		int length = 0;

		if (rest && sscanf(rest, ":[%" SCNu64 "]%n", inode, &length) == 1 && length &&
		    !rest[length])
			return true;
	}
	return false;
}

int namespace_open(struct opened_namespace *opened, const char *text, bool wants_pid,
		   struct error *err)
{
	cleanup_fd int fd = -1;
	uint64_t inode = 0;
	bool is_best;

	if (!parse_inode(text, wants_pid, &opened->kind, &inode)) {
		fd = open_path(text, wants_pid, &opened->kind, err);
		if (fd < 0)
			return fd;
		inode = namespace_of_fd(fd).ino;
	}

	const char *kind = namespace_names[opened->kind];
	pid_t inhabitant = find_inhabitant(opened->kind, inode, &is_best);

	if (fd < 0 && inhabitant)
		fd = file_open(O_RDONLY, "/proc/%d/ns/%s", inhabitant, kind);
	/* An empty namespace can be entered later, unless it is a pid namespace. */
	if (fd < 0 || namespace_of_fd(fd).ino != inode ||
	    (!inhabitant && opened->kind == NAMESPACE_PID))
		return error_set(err, -ESRCH,
				 "no process is in %s namespace %" PRIu64
				 "; `lsns -t %s` lists those in use",
				 kind, inode, kind);
	opened->inhabitant = is_best ? inhabitant : 0;
	opened->fd = take_fd(&fd);
	return 0;
}
