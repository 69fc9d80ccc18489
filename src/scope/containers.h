/* The containers that the host's runtimes know. A container cannot name itself. */
#pragma once

#include "base/table.h"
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
	pid_t pid;	      /* of its first process; 0 if it is not running */
	uint64_t start_ticks; /* of that process */
	uint64_t pidns_inode; /* of that process; 0 if unknown */
	/* Of the gVisor sandbox that it runs in, or 0. Then `pid` is 0: the host cannot see it. */
	pid_t sandbox_pid;
	/* The user whose files describe it: 0 unless it is rootless. */
	uid_t owner;
	/* Where the runtime says that its cgroups are. */
	ARRAY(char *) cgroup_directories;
	/* Failing that: how the path of its cgroup ends, or a word in that cgroup's name. */
	char *cgroup_name;
};

struct containers {
	ARRAY(struct container) all;
	/* Why the list may be short, or "". */
	struct error trouble;
	/* If set before the first discovery, only the rootless containers of `user` are listed. */
	bool is_for_user;
	uid_t user;
	/* The rest is private: indexes into `all`, and what is kept between discoveries. */
	struct table by_id, by_pid, places;
	struct discovery *discovery;
};

static inline bool container_is_workload(const struct container *container)
{
	return container->pid && !container->is_pause;
}

static inline bool container_is_sandboxed(const struct container *container)
{
	return container->sandbox_pid && !container->is_pause;
}

/* Says why it cannot be traced, and what can. */
void container_explain_sandbox(const struct container *container, struct error *err);

/*
 * May be called again, to bring the list up to date; pointers into it go stale. Only the first call
 * ever waits for a daemon. Ids are unique, and stay the same while a container runs.
 */
void containers_discover(struct containers *containers);
void containers_release(struct containers *containers);

struct container *containers_with_id(const struct containers *containers, const char *id);
struct container *containers_with_pid(const struct containers *containers, pid_t pid);
/* Adds a copy. Returns NULL for an id that is listed already. */
struct container *containers_add(struct containers *containers, const struct container *container);
void containers_clear(struct containers *containers);
void container_release(struct container *container);

/* Whether another running container claims the same cgroup, or is in the same pid namespace. */
bool container_shares_cgroup(const struct containers *containers, const struct container *container,
			     const char *directory, const char *path);
bool container_shares_pidns(const struct containers *containers, const struct container *container);
/* Where `cgroup_name` first ends in a cgroup's path, or NULL. Below that, tenants choose names. */
const char *container_cgroup_end(const struct container *container, const char *path);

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
