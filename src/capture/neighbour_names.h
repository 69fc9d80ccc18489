/* Says whose a cgroup is, for threads outside a target that have delayed or woken it. */
#pragma once

#include "capture/probe.h"
#include "scope/neighbours.h"

struct neighbour {
	/* TIME_BEHIND_CONTAINER, TIME_BEHIND_HOST with its cgroup for a name, or unknown. */
	enum time_kind kind;
	char *name;
	char *pod;
	bool was_removed;
};

struct neighbour_names {
	const struct tracer *tracer;
	struct neighbours neighbours;
	struct table by_cgroup;
	uint64_t swept_ns;
};

/* Before the load. Returns false if no cgroups are mounted; then all are unknown. */
bool neighbour_names_init(struct neighbour_names *names, struct tracer *tracer);
/* What these return lasts until the next call. */
const struct neighbour *neighbour_names_find(struct neighbour_names *names, uint32_t cgroup_id);
const struct neighbour *neighbour_names_of_process(struct neighbour_names *names, pid_t pid);
/* Now and then, to forget the cgroups that have been removed. */
void neighbour_names_sweep(struct neighbour_names *names);
void neighbour_names_release(struct neighbour_names *names);
