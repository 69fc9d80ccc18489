/* One cgroup, held open. */
#pragma once

#include "scope/cgroup_layout.h"

struct cgroup {
	const struct cgroup_mount *mount;
	uint64_t id; /* within its hierarchy */
	char *path;
	int fd;
};

#define NO_CGROUP ((struct cgroup){ .fd = -1 })

/* `text` is a directory, or a path as /proc/PID/cgroup or `perf -G` spells it. */
int cgroup_open(struct cgroup *cgroup, const struct cgroup_layout *layout, const char *text,
		struct error *err);
bool cgroup_open_directory(struct cgroup *cgroup, const struct cgroup_layout *layout,
			   const char *directory);
bool cgroup_open_path(struct cgroup *cgroup, const struct cgroup_layout *layout,
		      const struct cgroup_mount *mount, const char *path);
/* The cgroup of a process, in the first hierarchy where that is not the root. */
bool cgroup_open_of_process(struct cgroup *cgroup, const struct cgroup_layout *layout, pid_t pid);
void cgroup_close(struct cgroup *cgroup);

/* The machine's root, which holds every process; not the root of a cgroup namespace. */
bool cgroup_is_root(const struct cgroup *cgroup);
bool cgroup_is_removed(const struct cgroup *cgroup);
/* The ids of what is directly in the cgroup at `directory`, a line each, to be freed; or NULL. */
char *cgroup_read_pids(int directory);
/* A process that is directly in it, or 0. */
pid_t cgroup_any_process(const struct cgroup *cgroup);
/* The file that says whether a cgroup is frozen, or NULL in a hierarchy that cannot freeze. */
const char *cgroup_freezer_file(const struct cgroup_mount *mount);
bool cgroup_state_is_frozen(const char *state);
bool cgroup_process_is_frozen(const struct cgroup_layout *layout, pid_t pid);
