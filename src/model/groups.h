/* --by: results summed over something other than the targets of the stream. */
#pragma once

#include "model/command_lines.h"
#include "model/target.h"

enum grouping {
	BY_CONTAINER,
	BY_POD,
	BY_PROCESS,
	BY_THREAD,
	BY_CGROUP_NAMESPACE,
};

struct groups {
	enum grouping by;
	struct table by_key;	/* of struct traced_target; they last one interval */
	struct table by_source; /* a target's number, to the first of its groups */
	struct command_lines command_lines;
};

/* Where the results of a record go: a group, or `source` itself. */
struct traced_target *groups_find(struct groups *groups, struct traced_target *source,
				  const struct record *record);
/* Completes the processes and threads, once the interval has ended. */
void groups_finish(struct groups *groups);
/* Hands the state and advice of `source` to its group. Returns false if it has none. */
bool groups_absorb(struct groups *groups, const struct traced_target *source);
void groups_clear(struct groups *groups);
