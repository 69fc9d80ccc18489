/* The container that the tracer itself runs in. */
#pragma once

#include "scope/target.h"

bool is_in_container(void);
int target_from_own_container(struct target *target, const struct cgroup_layout *layout,
			      struct error *err);
