/* Whether a target is frozen, cheaply enough to ask many times a second. */
#pragma once

#include "base/memory.h"
#include "scope/target.h"

/* The state files of its cgroups, held open. On hybrid cgroups either hierarchy can freeze it. */
struct freezer {
	int fds[2];
	size_t count;
};

void freezer_open(struct freezer *freezer, const struct target *target,
		  const struct cgroup_layout *layout);
bool freezer_is_frozen(const struct freezer *freezer);
void freezer_close(struct freezer *freezer);
