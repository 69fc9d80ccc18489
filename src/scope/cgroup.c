#include "scope/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"

#define ROOT_CGROUP_ID 1

bool cgroup_open_directory(struct cgroup *cgroup, const struct cgroup_layout *layout,
			   const char *directory)
{
	cleanup_free char *real = realpath(directory, NULL);
	cleanup_fd int fd = real ? file_open(O_PATH | O_DIRECTORY, "%s", real) : -1;
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
		return false;
	array_for_each(mount, &layout->mounts) {
		const char *rest = path_below(real, mount->directory);

		if (!rest || (uint64_t)mount->mount_id != status.stx_mnt_id)
			continue;
		cgroup->mount = mount;
		cgroup->id = status.stx_ino;
		cgroup->path = must_format(
			"%s%s", *rest && strcmp(mount->root, "/") == 0 ? "" : mount->root, rest);
		cgroup->fd = take_fd(&fd);
		return true;
	}
	return false;
}

bool cgroup_open_path(struct cgroup *cgroup, const struct cgroup_layout *layout,
		      const struct cgroup_mount *mount, const char *path)
{
	cleanup_free char *directory = cgroup_mount_directory(mount, path);

	return directory && cgroup_open_directory(cgroup, layout, directory);
}

/* "4:memory:/a" names its hierarchy; "/a" and "a" may be in any. */
static bool open_by_spelling(struct cgroup *cgroup, const struct cgroup_layout *layout,
			     const char *text)
{
	int hierarchy, path_at = 0;

	if (sscanf(text, "%d:%*[^:]:%n", &hierarchy, &path_at) < 1 || !path_at)
		sscanf(text, "%d::%n", &hierarchy, &path_at);

	cleanup_free char *path = must_format("/%s", text + path_at + strspn(text + path_at, "/"));

	array_for_each(mount, &layout->mounts)
		if ((!path_at || mount->hierarchy == hierarchy) &&
		    cgroup_open_path(cgroup, layout, mount, path))
			return true;
	return false;
}

int cgroup_open(struct cgroup *cgroup, const struct cgroup_layout *layout, const char *text,
		struct error *err)
{
	if (!layout->mounts.count)
		return error_set(
			err, -ENOENT,
			"no cgroup file system is mounted; run: mount -t cgroup2 none /sys/fs/cgroup");
	if (cgroup_open_directory(cgroup, layout, text) || open_by_spelling(cgroup, layout, text))
		return 0;
	return error_set(
		err, -ENOENT,
		"%s is not a cgroup%s; give a directory below %s, or a path from /proc/PID/cgroup",
		text, access(text, F_OK) < 0 && errno == ENOENT ? ": it does not exist" : "",
		layout->mounts.items[0].directory);
}

static bool open_membership(struct cgroup *cgroup, const struct cgroup_layout *layout,
			    const struct cgroup_mount *mount, const char *memberships)
{
	cleanup_free char *path = memberships ? cgroup_membership(memberships, mount) : NULL;

	return path && cgroup_open_path(cgroup, layout, mount, path);
}

bool cgroup_open_of_process(struct cgroup *cgroup, const struct cgroup_layout *layout, pid_t pid)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", pid);

	array_for_each(mount, &layout->mounts) {
		if (open_membership(cgroup, layout, mount, memberships) && !cgroup_is_root(cgroup))
			return true;
		cgroup_close(cgroup);
	}
	return layout->mounts.count &&
	       open_membership(cgroup, layout, layout->mounts.items, memberships);
}

void cgroup_close(struct cgroup *cgroup)
{
	free(cgroup->path);
	close_at(&cgroup->fd);
	*cgroup = NO_CGROUP;
}

bool cgroup_is_root(const struct cgroup *cgroup)
{
	return cgroup->id == ROOT_CGROUP_ID;
}

bool cgroup_is_removed(const struct cgroup *cgroup)
{
	return faccessat(cgroup->fd, "cgroup.procs", F_OK, 0) < 0 && errno == ENOENT;
}

char *cgroup_read_pids(int directory)
{
	cleanup_free char *type = file_read_at(directory, "cgroup.type");

	/* The top of a threaded tree lists all of the tree's processes, and the rest list none. */
	return file_read_at(directory,
			    type && strstr(type, "threaded") ? "cgroup.threads" : "cgroup.procs");
}

pid_t cgroup_any_process(const struct cgroup *cgroup)
{
	cleanup_free char *pids = cgroup_read_pids(cgroup->fd);

	return pids ? strtol(pids, NULL, 10) : 0;
}

const char *cgroup_freezer_file(const struct cgroup_mount *mount)
{
	return mount->hierarchy == HIERARCHY_V2	    ? "cgroup.events"
	       : cgroup_mount_has(mount, "freezer") ? "freezer.state"
						    : NULL;
}

bool cgroup_state_is_frozen(const char *state)
{
	return strstr(state, "frozen 1") || strstr(state, "FROZEN");
}

bool cgroup_process_is_frozen(const struct cgroup_layout *layout, pid_t pid)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", pid);

	array_for_each(mount, &layout->mounts) {
		cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;
		const char *name = cgroup_freezer_file(mount);
		cleanup_free char *state =
			name && open_membership(&cgroup, layout, mount, memberships)
				? file_read_at(cgroup.fd, name)
				: NULL;

		if (state && cgroup_state_is_frozen(state))
			return true;
	}
	return false;
}
