/* Says which container a cgroup belongs to, whether it is traced or not. */
#pragma once

#include "scope/containers.h"

struct neighbours {
	const struct cgroup_layout *layout;
	const struct cgroup_mount *mount;
	struct containers containers;
	/* The path of each container's cgroup, to the container. */
	struct table by_path;
	uint64_t discovered_ns;
};

/* The path of the cgroup with this id, or NULL if it has gone. The caller frees it. */
char *neighbours_path(const struct neighbours *neighbours, uint64_t id);
/* The innermost container around a path, or NULL. It lasts until the next call. */
const struct container *neighbours_container(struct neighbours *neighbours, const char *path);
void neighbours_release(struct neighbours *neighbours);
