/* Turns what the user named into the targets that a trace starts with. */
#pragma once

#include "scope/survey.h"

struct scope {
	const struct selection *selection;
	struct cgroup_layout layout;
	/* A target's tag is its index plus one. */
	target_list targets;
	/* The running containers, if the targets are to be divided among them. */
	target_list parts;
	/* The tracer is inside a target, and is no part of what the user wants to see. */
	bool hides_tracer;
	/* Where later containers are looked for; it has no mount if they are not. */
	struct cgroup watched;
	struct survey survey;
};

/* With nothing selected, that is the tracer's own container. May spell out id prefixes. */
int scope_resolve(struct scope *scope, struct selection *selection, struct error *err);
void scope_release(struct scope *scope);
/* Names the targets, in words that containers chose. The caller frees it. */
char *scope_describe(const struct scope *scope);

static inline bool scope_watches(const struct scope *scope)
{
	return scope->watched.mount;
}

static inline bool scope_divides(const struct scope *scope)
{
	return scope_watches(scope) && selection_divides(scope->selection);
}

/* Whether targets are expected to come and go, so that an ended one is shown only once. */
bool scope_is_open_ended(const struct scope *scope);

static inline enum tag target_tag(const struct scope *scope, const struct target *target)
{
	return target - scope->targets.items + 1;
}
