#include "base/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

#define RENAME_RACE_ATTEMPTS 8

int root_find(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	for (int attempt = 1;; attempt++) {
		int handle = syscall(SYS_openat2, root, path, &how, sizeof(how));

		if (handle >= 0 || errno != EAGAIN || attempt == RENAME_RACE_ATTEMPTS)
			return handle < 0 ? -errno : handle;
	}
}

/* Reading one of these shows the host, or has effects. */
static bool is_kernel_interface(const struct statfs *filesystem)
{
	switch ((unsigned long)filesystem->f_type) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case BPF_FS_MAGIC:
	case EFIVARFS_MAGIC:
	case PSTOREFS_MAGIC:
	case NSFS_MAGIC:
		return true;
	default:
		return false;
	}
}

int reopen_regular(int handle)
{
	struct statfs filesystem;
	struct stat status;

	if (fstat(handle, &status) < 0 || fstatfs(handle, &filesystem) < 0)
		return -errno;
	/* A FIFO would block, and opening a device can have effects. */
	if (!S_ISREG(status.st_mode) || is_kernel_interface(&filesystem))
		return -EBADFD;

	/* O_NONBLOCK: do not wait for somebody's lease. */
	int fd = file_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", handle);

	return fd < 0 ? -errno : fd;
}

static bool is_same_directory(const struct statx *directory, const char *path)
{
	struct statx other;

	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &other) == 0 &&
	       other.stx_ino == directory->stx_ino &&
	       other.stx_dev_major == directory->stx_dev_major &&
	       other.stx_dev_minor == directory->stx_dev_minor;
}

bool root_is_of_host(const struct statx *directory)
{
	return is_same_directory(directory, "/") || is_same_directory(directory, "/proc/1/root");
}
