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

/* Its process 1; or any other, since that of the tracer's own namespace may be out of reach. */
static pid_t find_member(uint64_t inode, bool *is_init)
{
	cleanup_dir DIR *processes = opendir("/proc");
	pid_t member = 0;

	*is_init = false;
	for (struct dirent *entry; processes && !*is_init && (entry = readdir(processes));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0 && namespace_of_process(pid, NAMESPACE_PID).ino == inode) {
			member = pid;
			*is_init = proc_status_number(pid, "NSpid") == 1;
		}
	}
	return member;
}

static int inode_of_path(const char *path, uint64_t *inode, struct error *err)
{
	cleanup_fd int handle = file_open(O_PATH, "%s", path);
	struct statfs filesystem;
	struct stat status;

	if (handle < 0 || fstatfs(handle, &filesystem) < 0 || fstat(handle, &status) < 0)
		return error_from_errno(
			err,
			"--pidns takes an inode number or a file such as /proc/PID/ns/pid, and cannot open %s",
			path);

	cleanup_fd int fd = filesystem.f_type == NSFS_MAGIC
				    ? file_open(O_RDONLY, "/proc/self/fd/%d", handle)
				    : -1;

	if (fd < 0 || ioctl(fd, NS_GET_NSTYPE) != CLONE_NEWPID)
		return error_set(err, -EINVAL,
				 "%s is not a pid namespace; give a file such as /proc/PID/ns/pid",
				 path);
	*inode = status.st_ino;
	return 0;
}

static bool parse_inode(const char *text, uint64_t *inode)
{
	int length = 0;

	return parse_count(text, 0, UINT64_MAX, inode) ||
	       (sscanf(text, "pid:[%" SCNu64 "]%n", inode, &length) == 1 && length &&
		!text[length]);
}

int pidns_open(const char *text, struct namespace_id *id, pid_t *init, struct error *err)
{
	uint64_t inode = 0;
	int result = parse_inode(text, &inode) ? 0 : inode_of_path(text, &inode, err);

	if (result < 0)
		return result;

	bool is_init = false;
	pid_t member = inode ? find_member(inode, &is_init) : 0;
	cleanup_fd int fd = member ? file_open(O_RDONLY, "/proc/%d/ns/pid", member) : -1;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_ino != inode)
		return error_set(err, -ESRCH,
				 "no process is in pid namespace %" PRIu64
				 "; `lsns -t pid` lists those in use",
				 inode);
	*id = (struct namespace_id){ status.st_dev, status.st_ino };
	*init = is_init ? member : 0;
	return take_fd(&fd);
}
