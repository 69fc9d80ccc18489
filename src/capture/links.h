/* The user-space half of bpf/wakers.h, and what it shares with the owners of locks. */
#pragma once

#include "capture/known_stacks.h"
#include "capture/neighbour_names.h"

struct links {
	struct known_stacks *stacks;
	struct neighbour_names names;
};

/* The two last may be NULL. */
struct link_stacks {
	const struct known_stack *waiter, *party, *meanwhile;
};

void links_put_wakes(struct links *links, const struct link_event *event);
/* Fills in what the stacks say, but for the waiter's thread, and writes the record. */
void links_put(struct links *links, enum record_type type, struct record_extras extras,
	       struct link_record record, struct link_stacks stacks);
void party_set_neighbour(struct record_party *party, const struct neighbour *neighbour);
