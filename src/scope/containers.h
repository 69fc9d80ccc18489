/* The containers that the host's runtimes know. A container cannot name itself. */
#pragma once

#include "scope/cgroup.h"

struct container {
	char *id;
	char *name;
	const char *runtime;
	char *image;	      /* or NULL */
	char *pod;	      /* NAMESPACE/NAME, or NULL */
	ARRAY(char *) labels; /* KEY=VALUE */
	/* It only holds a pod's namespaces, and is no workload. */
	bool is_pause;
	pid_t pid; /* of its first process; 0 if it is not running */
	/* Where the runtime says that its cgroups are. If empty, one is named after the id. */
	ARRAY(char *) cgroup_directories;
};

struct containers {
	ARRAY(struct container) all;
	/* Why the list may be short, or "". */
	struct error trouble;
};

/* May be called again, to bring the list up to date. */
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

/*
 * Opens a cgroup that holds this container and no other, in `preferred` (or NULL) if possible.
 * -ENOTUNIQ: it has none. -ESRCH: it has ended.
 */
int container_open_cgroup(const struct containers *containers, const struct container *container,
			  const struct cgroup_layout *layout, const struct cgroup_mount *preferred,
			  struct cgroup *cgroup, struct error *err);
/* For one with no cgroup: opens its pid namespace, unless it shares that too (-ENOTUNIQ). */
int container_open_pidns(const struct containers *containers, const struct container *container,
			 struct error *err);
