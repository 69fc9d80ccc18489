/* Looks for the containers and awaited cgroups that have appeared since it last looked. */
#pragma once

#include "base/table.h"
#include "scope/target.h"

struct survey {
	const struct selection *selection;
	const struct cgroup_layout *layout;
	const struct cgroup *watched;
	struct containers containers;
	/* What is there, and whether it has been reported. */
	struct table seen;
	uint64_t round;
};

/*
 * Adds what is new, selected or not. A selected container that cannot be told apart from others
 * is added with nothing to match it by, and `refusal` says why. Where targets are divided, each
 * container is added as a part too, and never refused.
 */
void survey_run(struct survey *survey, target_list *found, struct error *refusal);
void survey_release(struct survey *survey);
