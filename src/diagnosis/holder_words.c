#include "base/cleanup.h"
#include "diagnosis/rule.h"
#include "diagnosis/wait_site.h"

/* Below this, it is how often a lock is taken that matters, and not for how long. */
#define BRIEF_NS 200000

static const char *verb_of_goroutine(enum parked_reason reason)
{
	return reason == PARKED_SLEEP				     ? "sleeps"
	       : reason == PARKED_NETWORK			     ? "waits for the network"
	       : reason >= PARKED_RECEIVE && reason <= PARKED_SELECT ? "waits on a channel"
								     : "waits";
}

static const char *verb_of(const struct code *code, const struct stack_count *wait, bool has_next)
{
	static const char *const verbs[PART_COUNT + 1] = {
		[PART_DISK] = "waits for the disk",
		[PART_LOCK] = "waits for another lock",
		[PART_NETWORK] = "waits for a connection or pipe",
		[PART_MEMORY] = "waits for memory",
	};

	if (is_of_goroutine(wait))
		return verb_of_goroutine(goroutine_wait_of(code, wait).reason);
	if (wait->facts & (WAIT_FROZEN | WAIT_STOPPED))
		return "is stopped";
	if (wait->facts & WAIT_ON_OUTPUT)
		return "writes to standard output";
	if (is_sleeping(code, wait))
		return "sleeps";
	return verbs[wait_cause(code, wait)] ?: has_next ? "waits for another thread" : "waits";
}

static void say_party(const struct wording *wording, const struct holder *holder)
{
	const struct record_party *party = &holder->party;
	cleanup_free char *title = party_title(party);

	if (party->kind == PARTY_ENDED)
		say(wording, "a process that has ended, and left the open file to a relative");
	else if (party->kind == PARTY_HOST && !*party->comm)
		say(wording, "a process of the host");
	else if (party->kind != PARTY_OWN)
		say(wording, "%s", title);
	else if (holder->is_owner)
		say(wording, "the %s %s", party->pid == party->tid ? "process" : "thread", title);
	else if (holder->function || !say_site(wording, "", holder->release ?: holder->wait))
		say(wording, "%s", holder->function ?: title);
	if (party->tid || party->pid)
		say(wording, " (%s %u)", party->tid && party->tid != party->pid ? "tid" : "pid",
		    party->tid ?: party->pid);
}

static void say_meanwhile(const struct wording *wording, const struct holder *holder, bool has_next)
{
	const struct code *code = &wording->facts->trace->code;
	const char *function =
		holder->release ? wait_site_name(code, holder->release) : holder->function;

	if (!holder->wait) {
		if (holder->is_running && holder->average_ns >= BRIEF_NS)
			say(wording, ", which runs meanwhile");
		return;
	}
	if (holder->wait->facts & WAIT_ON_SERVER_SOCKET) {
		say(wording,
		    ", whose thread first waits for its own client, as in a transaction that is left open");
		return;
	}
	say(wording, ", which meanwhile ");
	if (holder->peer) {
		cleanup_free char *title = endpoint_title(holder->peer);

		say(wording, "waits for %s", title);
	} else {
		say(wording, "%s", verb_of(code, holder->wait, has_next));
	}
	if (holder->is_owner || (function && function != wait_site_name(code, holder->wait)))
		say_site(wording, " in ", holder->wait);
}

void say_holders(const struct wording *wording, bool is_lock)
{
	const struct holder_chain *chain = &wording->finding->chain;

	for (size_t i = 0; i < chain->length; i++) {
		const struct holder *holder = &chain->holders[i];

		if (i)
			is_lock = wait_cause(&wording->facts->trace->code, holder[-1].wait) ==
				  PART_LOCK;
		say(wording, " %s %s is %s%s by ", i ? "That" : "The", is_lock ? "lock" : "wait",
		    holder->is_guess ? "probably " : "", is_lock ? "held" : "ended");
		say_party(wording, holder);
		if (is_lock && holder->average_ns && holder->party.kind == PARTY_OWN &&
		    !holder->is_owner && holder->average_ns < BRIEF_NS)
			say(wording, ", only briefly but very often");
		say_meanwhile(wording, holder, i + 1 < chain->length);
		say(wording, ".");
	}
}

const char *holders_remedy(const struct holder_chain *chain)
{
	const struct holder *holder = chain->holders;

	if (!chain->length)
		return NULL;
	if (holder->is_owner || holder->party.kind != PARTY_OWN)
		return "have the holder let go";
	if (holder->wait && holder->wait->facts & WAIT_ON_SERVER_SOCKET)
		return "have that client finish sooner";
	if (holder->wait)
		return holder->peer ? "do not hold the lock across the call"
				    : "do not hold the lock across the wait";
	return "do less under the lock, or split it";
}
