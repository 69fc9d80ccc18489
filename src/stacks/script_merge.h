/* Puts a stack's script frames among its native ones. docs/scripts.md explains the method. */
#pragma once

#include "stacks/script_stacks.h"

typedef ARRAY(struct place) place_list; /* outermost first */

/* A native frame, or else the number of a script's. */
struct merged_frame {
	struct place *place;
	uint32_t script_frame;
};

typedef ARRAY(struct merged_frame) merged_list;

enum script_activity script_merge_activity(const struct interpreter *interpreter,
					   const place_list *places, bool is_whole);
/* Fills `merged`, outermost first, and gives the interpreter's own places their roles. */
void script_merge(const struct interpreter *interpreter, place_list *places, bool is_whole,
		  const struct script_calls *script, merged_list *merged);
