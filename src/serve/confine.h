/* Turns what a client named, in its own terms, into a scope that has nothing beyond its reach. */
#pragma once

#include "scope/scope.h"
#include "serve/caller.h"
#include "serve/policy.h"

/*
 * Rewrites `selection`, which the scope borrows. An error never tells whether something that is
 * out of reach exists.
 */
int confine(struct scope *scope, struct selection *selection, const struct caller *caller,
	    const struct policy_value *reach, struct error *err);
/* Whether the selection names anything but the caller's own, or its program. */
bool confine_has_choice(const struct selection *selection);
/* A cgroup's path as the caller may know it, or "". It borrows `path`. */
const char *confine_cgroup_path(const struct caller *caller, const char *path);
