/* Turns what the user named into targets that the kernel can match. */
#pragma once

#include "scope/cgroup.h"
#include "stream/records.h"

enum selector_kind {
	SELECT_CONTAINER,
	SELECT_CGROUP,
	SELECT_PIDNS,
	SELECT_PID,
	SELECT_PROGRAM,
};

struct selector {
	enum selector_kind kind;
	char *text;
};

struct target {
	enum selector_kind kind;
	char *id;
	char *name;
	const char *runtime; /* or NULL */
	char *image;	     /* or NULL */
	/* What containers and --cgroup match by; for the others, where their process is. */
	struct cgroup cgroup;
	pid_t pid; /* or 0 */
	struct namespace_id namespaces[NAMESPACE_COUNT];
	int pidns_fd;
	/* The process that a container or a pid namespace ends with. */
	int init_pidfd;
	bool is_everything;
};

struct scope {
	struct cgroup_layout layout;
	/* A target's number is its index plus one. */
	ARRAY(struct target) targets;
};

int scope_resolve(struct scope *scope, const struct selector *selectors, size_t count,
		  struct error *err);
void scope_release(struct scope *scope);

static inline uint32_t target_number(const struct scope *scope, const struct target *target)
{
	return target - scope->targets.items + 1;
}

static inline bool target_matches_by_cgroup(const struct target *target)
{
	return target->kind == SELECT_CONTAINER || target->kind == SELECT_CGROUP;
}

static inline bool target_matches_by_pid(const struct target *target)
{
	return target->kind == SELECT_PID || target->kind == SELECT_PROGRAM;
}

/* Not for targets that match by pid: only the kernel knows their children. */
bool target_has_ended(const struct target *target);
bool target_is_frozen(const struct scope *scope, const struct target *target);
