#include "base/cleanup.h"
#include "diagnosis/rule.h"

#define MAX_NAMED_THREADS 4

struct waiting {
	const struct link *link;
	const struct link *reached_from;
};

/* A thread waits for one lock at a time, so each has at most one link. */
static struct table index_waiters(const struct traced_target *target)
{
	struct table by_tid = {};

	table_for_each(struct link, link, &target->links.owners)
		if (link->party.kind == PARTY_OWN)
			((struct waiting *)table_find_or_add(&by_tid, &link->waiter_tid,
							     sizeof(link->waiter_tid),
							     sizeof(struct waiting)))
				->link = link;
	return by_tid;
}

static struct waiting *owner_of(const struct table *by_tid, const struct link *link)
{
	return table_find(by_tid, &link->party.tid, sizeof(link->party.tid));
}

/* Some link of a cycle, or NULL. */
static const struct link *find_cycle(const struct table *by_tid)
{
	table_for_each(struct waiting, start, by_tid) {
		struct waiting *at = start;

		for (; at && !at->reached_from; at = owner_of(by_tid, at->link))
			at->reached_from = start->link;
		if (at && at->reached_from == start->link)
			return at->link;
	}
	return NULL;
}

static bool find(const struct facts *facts, struct finding *finding)
{
	cleanup(table_clear) struct table by_tid = index_waiters(facts->target);
	const struct link *link = find_cycle(&by_tid);

	if (!link || facts->threads.frozen_ns)
		return false;
	part_stands_out(facts, finding, PART_LOCK);
	finding->stack = link->waiter;
	finding->chain = holder_chain_of(facts->trace, facts->target, link->waiter);
	finding->rank = RANK_FIRST;
	return true;
}

static void word(const struct wording *wording)
{
	cleanup(table_clear) struct table by_tid = index_waiters(wording->facts->target);
	const struct link *first = find_cycle(&by_tid), *link = first;
	size_t length = 0;

	say(wording, "Deadlock: %s (tid %u)", first->waiter->comm, first->waiter_tid);
	do {
		const struct link *next = owner_of(&by_tid, link)->link;

		if (length++ < MAX_NAMED_THREADS) {
			say(wording, "%s waits", link == first ? "" : ", which");
			say_site(wording, " in ", link->waiter);
			say(wording, " for a lock held by ");
			if (next == link)
				say(wording, "itself");
			else
				say(wording, "%s (tid %u)", next->waiter->comm, next->waiter_tid);
		}
		link = next;
	} while (link != first);
	if (length > MAX_NAMED_THREADS)
		say(wording, ", and so on through %zu threads", length);
	say(wording, ".");
	say_open_requests(wording);
	say_stuck(wording, ", in that deadlock's cycle or behind it");
}

const struct rule deadlock_rule = {
	.name = "deadlock",
	.cause = CAUSE_LOCK,
	.meaning = "Threads wait for each other's locks, in a cycle.",
	.find = find,
	.word = word,
	.remedy = "restart it, and take the locks in one order",
	.command = "offcpu",
	.refines = RULES(&lock_rule),
};
