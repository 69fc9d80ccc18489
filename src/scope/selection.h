/* What the user asked to trace, and whether a container is part of it. */
#pragma once

#include "bpf/events.h"
#include "scope/containers.h"

enum selector_kind {
	SELECT_CONTAINER,
	SELECT_CGROUP,
	SELECT_PIDNS,
	SELECT_NAMESPACE,
	SELECT_PID,
	SELECT_PROGRAM,
	SELECT_HOST,
	/* These are patterns. They narrow each other, and SELECT_CONTAINER. */
	SELECT_POD,
	SELECT_LABEL,
	SELECT_IMAGE,
};

struct selector {
	enum selector_kind kind;
	char *text;
};

struct selection {
	ARRAY(struct selector) selectors;
	bool all;
	bool host;
	bool wait;
	/* Some SELECT_CONTAINER is a pattern, and no container's name. */
	bool has_name_pattern;
	/* The containers inside a target are to be told apart. */
	bool wants_parts;
	ARRAY(char *) excluded;
	struct comm_filter comm_filter;
	char *under; /* or NULL */
	uint64_t max_targets;

	/* Under `serve`: the process that asks, and what it may see. */
	pid_t client_pid;
	struct boundary boundary;
};

enum choice {
	CHOICE_NOT_SELECTED,
	CHOICE_SELECTED,
	/* Left out even of a target that it lies in. */
	CHOICE_EXCLUDED,
};

bool selection_has(const struct selection *selection, enum selector_kind kind);
bool selection_has_patterns(const struct selection *selection);
/* Whether the trace goes on when every target has ended. */
bool selection_waits(const struct selection *selection);
/* Whether containers that start later can be selected, or left out. */
bool selection_watches(const struct selection *selection);

/* With --all or --host, each container is a target anyway. */
static inline bool selection_divides(const struct selection *selection)
{
	return selection->wants_parts && !selection->all && !selection->host;
}

static inline bool selection_is_bounded(const struct selection *selection)
{
	return selection->boundary.cgroup_id || selection->boundary.pid_namespace ||
	       selection->boundary.has_owner;
}

/* By its whole name or id. */
bool selection_names_exactly(const char *text, const struct container *container);
/* Or by a pattern, or by a long start of its id. */
bool selection_names(const char *text, const struct container *container);
enum choice selection_choose(const struct selection *selection, const struct container *container);
void selection_release(struct selection *selection);
