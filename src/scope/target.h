/* One thing to trace, with what the kernel can match it by. */
#pragma once

#include "scope/selection.h"
#include "stream/records.h"

struct target {
	enum selector_kind kind;
	enum choice choice;
	char *id;
	char *name;
	const char *runtime; /* or NULL */
	char *image;	     /* or NULL */
	char *pod;	     /* or NULL */
	/* What it is matched by, or else where its process is. */
	struct cgroup cgroup;
	pid_t pid;    /* or 0 */
	pid_t parent; /* of a program, which starts as a copy of it */
	struct namespace_id namespaces[NAMESPACE_COUNT];
	/* If it is matched by a namespace: held open, so that the inode is not used again. */
	int namespace_fd;
	enum namespace_kind namespace_kind;
	/* The process that a container or a pid namespace ends with. */
	int init_pidfd;
	bool is_everything;
	/* A container that counts only where it lies in another target. See capture/parts.h. */
	bool is_part;
};

typedef ARRAY(struct target) target_list;

struct target target_new(enum selector_kind kind);
void target_release(struct target *target);
void targets_release(target_list *targets);

/* These fill a new target. `preferred` may be NULL. */
int target_from_container(struct target *target, const struct containers *containers,
			  const struct container *container, const struct cgroup_layout *layout,
			  const struct cgroup_mount *preferred, struct error *err);
int target_from_cgroup(struct target *target, const struct cgroup_layout *layout, const char *text,
		       struct error *err);
int target_from_namespace(struct target *target, const struct cgroup_layout *layout,
			  const char *text, struct error *err);
int target_from_pid(struct target *target, const struct cgroup_layout *layout, const char *text,
		    struct error *err);
void target_from_program(struct target *target, const struct cgroup_layout *layout,
			 const char *path, pid_t parent);

static inline bool target_matches_by_namespace(const struct target *target)
{
	return target->namespace_fd >= 0;
}

static inline bool target_matches_by_cgroup(const struct target *target)
{
	return (target->kind == SELECT_CONTAINER || target->kind == SELECT_CGROUP) &&
	       target->cgroup.mount && !target_matches_by_namespace(target);
}

static inline bool target_matches_by_pid(const struct target *target)
{
	return target->kind == SELECT_PID || target->kind == SELECT_PROGRAM;
}

/* Not for targets that match by pid: only the kernel knows their children. */
bool target_has_ended(const struct target *target);
/* Where it is in the hierarchy of `mount`, which may be NULL; or NULL. The caller frees it. */
char *target_path_in(const struct target *target, const struct cgroup_mount *mount);
