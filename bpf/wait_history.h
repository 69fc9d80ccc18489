/*
 * A thread's last few waits. When it wakes another, they say since when it can have held what that
 * one waits for, and what it has waited for itself since then.
 */
#pragma once

#include "bpf/wait_call.h"

#define KEPT_WAITS 8
/* Shorter ones would push out those that matter. */
#define MIN_KEPT_WAIT_NS 100000
/* So that the product of two times fits. */
#define TIME_SCALE_BITS 10

/* One wait, or several alike with little between them. */
struct past_wait {
	__u64 id;
	struct wait_call call;
	__u64 began_ns, ended_ns, total_ns;
};

struct wait_history {
	struct past_wait waits[KEPT_WAITS];
	__u64 next;
	/* Up to here, some are missing. */
	__u64 forgotten_ns;
};

struct holding {
	__u64 held_ns;
	/* Its longest wait in that time. */
	__u64 wait_id, wait_ns;
	__u32 peer;
	__u32 had_waited_for_it;
};

/* These two are global, so that the verifier goes through their loops only once. */
__noinline int wait_history_add(struct wait_history *history, const struct wait_call *call,
				__u64 id, __u64 began_ns, __u64 ended_ns)
{
	__u64 duration_ns = ended_ns - began_ns;

	if (!history || !call || (__s64)duration_ns < MIN_KEPT_WAIT_NS)
		return 0;
	for (int i = 0; i < KEPT_WAITS; i++) {
		struct past_wait *past = &history->waits[i];

		if (past->id == id && past->call.object == call->object &&
		    began_ns - past->ended_ns <= duration_ns / 2) {
			past->ended_ns = ended_ns;
			past->total_ns += duration_ns;
			return 0;
		}
	}

	struct past_wait *oldest = &history->waits[history->next++ % KEPT_WAITS];

	if (oldest->ended_ns > history->forgotten_ns)
		history->forgotten_ns = oldest->ended_ns;
	*oldest = (struct past_wait){ id, *call, began_ns, ended_ns, duration_ns };
	return 0;
}

/* In Java and Python each thread has a futex of its own, so there only the stacks are alike. */
static __always_inline bool is_same_lock(const struct wait_call *a, const struct wait_call *b)
{
	return (a->place && a->place == b->place) ||
	       (a->object == b->object &&
		a->facts & b->facts & (WAIT_IN_FUTEX | WAIT_ON_FILE_LOCK));
}

static __always_inline bool may_be_same_lock(const struct wait_call *a, const struct wait_call *b)
{
	return (!a->place || !b->place) && a->facts & b->facts & WAIT_IN_FUTEX;
}

/* Of a thread that now ends a wait for `call`, which began at `since_ns`. */
__noinline int wait_history_recall(const struct wait_history *history, const struct wait_call *call,
				   __u64 since_ns, __u64 now_ns, struct holding *holding)
{
	if (!history || !call || !holding)
		return 0;
	for (int i = 0; i < KEPT_WAITS; i++) {
		const struct past_wait *past = &history->waits[i];

		if (!past->id)
			continue;
		if (is_same_lock(&past->call, call))
			holding->had_waited_for_it = true;
		else if (!may_be_same_lock(&past->call, call))
			continue;
		if (past->ended_ns > since_ns)
			since_ns = past->ended_ns;
	}
	if (history->forgotten_ns > since_ns)
		since_ns = history->forgotten_ns;
	if (since_ns >= now_ns)
		return 0;
	holding->held_ns = now_ns - since_ns;
	for (int i = 0; i < KEPT_WAITS; i++) {
		const struct past_wait *past = &history->waits[i];
		__u64 within_ns = past->total_ns;

		if (past->ended_ns <= since_ns)
			continue;
		if (past->began_ns < since_ns)
			within_ns = (within_ns >> TIME_SCALE_BITS) *
					    ((past->ended_ns - since_ns) >> TIME_SCALE_BITS) /
					    ((past->ended_ns - past->began_ns) >> TIME_SCALE_BITS)
				    << TIME_SCALE_BITS;
		if (within_ns <= holding->wait_ns)
			continue;
		holding->wait_ns = within_ns;
		holding->wait_id = past->id;
		holding->peer = past->call.facts & WAIT_ON_CLIENT_SOCKET ? past->call.object : 0;
	}
	return 0;
}
