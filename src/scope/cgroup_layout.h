/* The cgroup hierarchies that are mounted here, and where a process is in each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/memory.h"

#define HIERARCHY_V2 0

struct cgroup_mount {
	int mount_id;
	int hierarchy;
	char *controllers; /* as /proc/PID/cgroup spells them: "cpu,cpuacct", or "" on v2 */
	char *directory;
	char *root; /* the cgroup that is at `directory` */
	/* Set if the mount reaches above this process's cgroup namespace: where that begins. */
	char *namespace_root;
};

struct cgroup_layout {
	/* The best to trace by comes first: v2, then v1 with a controller, then named ones. */
	ARRAY(struct cgroup_mount) mounts;
};

int cgroup_layout_read(struct cgroup_layout *layout, struct error *err);
/* From the texts of a mountinfo file and of a /proc/PID/cgroup; the first is cut up. */
void cgroup_layout_parse(struct cgroup_layout *layout, char *mountinfo, const char *memberships);
void cgroup_layout_release(struct cgroup_layout *layout);

bool cgroup_mount_has(const struct cgroup_mount *mount, const char *controller);
/* The v1 hierarchy that has the controller; else v2, where it then is; else NULL. */
const struct cgroup_mount *cgroup_layout_with(const struct cgroup_layout *layout,
					      const char *controller);
/* Where the cgroup at `path` is below this mount, or NULL if it is not. The caller frees it. */
char *cgroup_mount_directory(const struct cgroup_mount *mount, const char *path);
/* The path in the mount's hierarchy that a /proc/PID/cgroup gives, or NULL. The caller frees it. */
char *cgroup_membership(const char *memberships, const struct cgroup_mount *mount);
/* What is left of `path` below `ancestor`: "" or "/...". NULL if it is elsewhere. */
const char *path_below(const char *path, const char *ancestor);
