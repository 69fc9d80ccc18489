/* Says which functions run at each place of a stack, for a runtime that shares the stack. */
#pragma once

#include "stacks/script_merge.h"

struct walked_place {
	uint64_t address;
	/* Its part of the script's calls. They are equal if it is no frame of the runtime. */
	uint32_t first_call, end_call;
};

typedef ARRAY(struct walked_place) walked_list; /* innermost first */

/* Lasts for one stack. */
struct script_places {
	struct script_stacks *stacks;
	struct process *process;
	const struct stack_event *event;
	const struct script_calls *script; /* NULL until a place has needed it */
	size_t next_call, next_bridge;
	/* A frame of the runtime has no functions, because the walk of those has failed. */
	bool has_gap;
	/* And no frame beyond it can be believed. */
	bool has_ended;
};

/*
 * Adds a place that has no rules. `cursor` is NULL if the kernel has walked it, and `address` then
 * has its marks. Returns the bridge that leads on from it, whose places have been added too; or
 * NULL.
 */
const struct script_bridge *script_places_add(struct script_places *finder, walked_list *places,
					      uint64_t address, const struct cursor *cursor);
/* `places` are those of `walked`, outermost first. Fills `merged`, and gives them their roles. */
void script_places_merge(const struct script_places *finder, const walked_list *walked,
			 place_list *places, merged_list *merged);
