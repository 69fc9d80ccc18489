/* Who ended a target's waits in one interval, and who owns the locks that it still waits for. */
#pragma once

#include "model/profile.h"

/* A wait of the party's own, while it was waited for. */
struct meanwhile {
	const struct stack_count *stack;
	uint32_t peer; /* a peer_mark(), or 0 */
	uint64_t total_ns;
	struct meanwhile *next;
};

struct link {
	const struct stack_count *waiter;
	uint32_t waiter_tid; /* only for an owner */
	struct record_party party;
	/* Where the party ended the waits. It may have no frames. */
	const struct stack_count *stack;
	uint64_t total_ns, count;
	/* These are only known to `why`; see struct link_record. */
	uint64_t held_ns, handoffs;
	struct meanwhile *meanwhile;
	struct link *next; /* of the same waiter */
};

struct links {
	struct table wakers, owners; /* of struct link */
	struct table meanwhile;
	struct profile stacks;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared
#define list_for_each(item, first) \
	for (const typeof(*(first)) *item = (first); item; item = item->next)
// NOLINTEND(bugprone-macro-parentheses)

typedef ARRAY(const struct link *) link_list;

/* The waiter's stack is one of `waits`. Returns false if the record is malformed. */
bool links_add(struct links *links, struct profile *waits, const struct record *record);
/* Once all of the waits are there. */
void links_finish(const struct profile *waits);
void links_clear(struct links *links);

/* The most time first. The caller frees the array. */
link_list links_sorted(const struct link *first);
/* A thread's name, or a word in brackets for what is none. */
const char *party_comm(const struct record_party *party);
/* The same, with the container of an outsider. The caller frees it. */
char *party_title(const struct record_party *party);
