/* The containers that the host's runtimes know. A container cannot name itself. */
#pragma once

#include "scope/cgroup.h"

struct container {
	char *id;
	char *name;
	const char *runtime;
	char *image; /* or NULL */
	pid_t pid;   /* of its first process; 0 if it is not running */
	/* Where the runtime says that its cgroups are. If empty, one is named after the id. */
	ARRAY(char *) cgroup_directories;
};

struct containers {
	ARRAY(struct container) all;
	/* Why the list may be short, or "". */
	struct error trouble;
};

void containers_discover(struct containers *containers);
void containers_release(struct containers *containers);

struct container *containers_with_id(const struct containers *containers, const char *id);
/* Copies the strings. Returns NULL for an id that an earlier runtime has listed. */
struct container *containers_add(struct containers *containers, const char *runtime, const char *id,
				 const char *name, const char *image, pid_t pid);

/* By id, name or unique id prefix. An error lists the candidates. */
const struct container *containers_find(const struct containers *containers, const char *text,
					struct error *err);
/* Appends the running containers to an error. */
void containers_append_list(const struct containers *containers, struct error *err);

/* The cgroup that holds this container and nothing else. */
int container_open_cgroup(const struct container *container, const struct cgroup_layout *layout,
			  struct cgroup *cgroup, struct error *err);
