#include "scope/own_container.h"

#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "scope/namespaces.h"

/* The kernel gives the machine's own namespaces fixed inodes. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU
#define INITIAL_CGROUP_NAMESPACE 0xEFFFFFFBU

static bool has_own(enum namespace_kind kind, uint64_t initial)
{
	struct namespace_id own[NAMESPACE_COUNT];

	namespaces_of_process(getpid(), own);
	return own[kind].ino && own[kind].ino != initial;
}

/* The device and directory of its root, from mountinfo, which needs no privilege. Or NULL. */
static char *root_of(pid_t pid)
{
	cleanup_free char *mounts = file_read("/proc/%d/mountinfo", pid);
	char *root = NULL;

	for (char *rest = mounts, *line; (line = next_line(&rest));) {
		int start = 0, end = 0, after = 0;

		if (sscanf(line, "%*d %*d %n%*s %*s%n /%n", &start, &end, &after) == 0 && after &&
		    line[after] == ' ') {
			free(root);
			root = must(strndup(line + start, end - start));
		}
	}
	return root;
}

static bool has_other_root(pid_t pid)
{
	cleanup_free char *ours = root_of(getpid());
	cleanup_free char *theirs = root_of(pid);

	return ours && theirs && strcmp(ours, theirs) != 0;
}

/* Marker files such as /.dockerenv are no evidence: they survive in images made from containers. */
bool is_in_container(void)
{
	return has_own(NAMESPACE_PID, INITIAL_PID_NAMESPACE) ||
	       has_own(NAMESPACE_CGROUP, INITIAL_CGROUP_NAMESPACE) || has_other_root(1);
}

/* A process of another pid namespace is listed as 0. */
static bool holds_strangers(const struct cgroup *cgroup)
{
	cleanup_free char *pids = cgroup_read_pids(cgroup->fd);

	for (char *rest = pids, *line; (line = next_line(&rest));)
		if (!strtol(line, NULL, 10) || has_other_root(strtol(line, NULL, 10)))
			return true;
	return false;
}

static bool open_own_cgroup(struct cgroup *cgroup, const struct cgroup_layout *layout)
{
	bool has_namespace = has_own(NAMESPACE_CGROUP, INITIAL_CGROUP_NAMESPACE);
	cleanup_free char *memberships = file_read("/proc/self/cgroup");

	if (!memberships || (!has_namespace && has_own(NAMESPACE_PID, INITIAL_PID_NAMESPACE)))
		return false;
	array_for_each(mount, &layout->mounts) {
		cleanup_free char *path = cgroup_membership(memberships, mount);

		if (path &&
		    cgroup_open_path(cgroup, layout, mount,
				     has_namespace ? mount->namespace_root ?: "/" : path) &&
		    !cgroup_is_root(cgroup) && !holds_strangers(cgroup))
			return true;
		cgroup_close(cgroup);
	}
	return false;
}

int target_from_own_container(struct target *target, const struct cgroup_layout *layout,
			      struct error *err)
{
	char host_name[HOST_NAME_MAX + 1] = "";

	target->kind = SELECT_CGROUP;
	if (open_own_cgroup(&target->cgroup, layout)) {
		namespaces_of_process(getpid(), target->namespaces);
	} else if (has_own(NAMESPACE_PID, INITIAL_PID_NAMESPACE)) {
		int result = target_from_namespace(target, layout, "/proc/self/ns/pid", err);

		if (result < 0)
			return result;
	} else {
		return error_set(
			err, -ENOTUNIQ,
			"this container has neither a pid namespace nor a mounted cgroup of its own, so it cannot be told apart from the host; mount /sys/fs/cgroup in it, or give a scope");
	}
	gethostname(host_name, sizeof(host_name));
	free(target->id);
	free(target->name);
	target->id = must_copy_string(host_name);
	target->name = must_copy_string("this container");
	target->is_everything = false;
	return 0;
}
