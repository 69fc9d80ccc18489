/* The script frames that belong to an event's stack. */
#pragma once

#include "stacks/script_names.h"

/* What a stack's native frames say of its script. */
enum script_activity {
	SCRIPT_DOES_NOT_RUN,
	SCRIPT_MAY_RUN,
	SCRIPT_RUNS,
	/* Such code keeps its position up to date only when it calls another function. */
	SCRIPT_RUNS_COMPILED,
};

struct script_call {
	const struct script_look *look; /* NULL if it runs no function */
	/* These as in struct script_frame. */
	uint32_t flags, frame_key;
	uint64_t place;
};

struct script_calls {
	ARRAY(struct script_call) calls; /* innermost first */
	ARRAY(struct script_bridge) bridges;
	enum script_end end;
};

struct script_stacks {
	struct script_names names;
	/* By tid, what the kernel has sent ahead of that thread's next stack. */
	struct table ahead;
	struct script_calls found;
};

/* Takes an event for which event_is_of_script() holds. */
void script_stacks_take(struct script_stacks *stacks, const struct event *event);
/*
 * The process must have an interpreter. A thread that still waits is walked
 * now if the kernel could not, from `start` if its frames are on its stack. The result lasts until
 * the next call.
 */
const struct script_calls *script_stacks_find(struct script_stacks *stacks, struct process *process,
					      const struct stack_event *event,
					      enum script_activity activity,
					      const struct cursor *start);
void script_stacks_sweep(struct script_stacks *stacks, uint64_t time_ns);
void script_stacks_release(struct script_stacks *stacks);
