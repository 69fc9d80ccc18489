/* All of the time for which clients have waited for a target, in the same parts as its threads'. */
#pragma once

#include "diagnosis/thread_time.h"

struct request_time {
	/* Over all listeners. */
	struct histogram answered;
	uint64_t open, oldest_ns;
	const struct net_endpoint *busiest; /* NULL if it has no listener */
	size_t listeners_in_use;
	/* Those whose time counts, answered or not. With none, it is judged by its threads. */
	uint64_t count;

	uint64_t total_ns, average_ns;
	uint64_t parts_ns[PART_COUNT];
	/* Of the network's part. */
	uint64_t dns_ns;
	/* Of the stalled part: what no blocked thread accounts for. */
	uint64_t unexplained_ns;
	/* For how long requests, and the replies that they needed, had arrived and were not read.
	 */
	uint64_t unread_ns;
	/* Requests that stay open with no sign of trouble, as long polls do. They do not count. */
	uint64_t parked;

	bool are_slow;
	bool is_lower_bound;
};

/* Moves the waits of event loops in `threads` to the parts that they turn out to be for. */
struct request_time request_time_of(const struct net *net, struct thread_time *threads,
				    uint64_t interval_ns);
void request_time_release(struct request_time *time);

/* Of the time of a peer's calls, what requests have waited for; before it is fitted to theirs. */
uint64_t request_time_in_peer(const struct request_time *time, const struct net_endpoint *peer,
			      uint64_t interval_ns);
/* Whether it is one of the target's own listeners, whose requests say why it is slow. */
bool is_own_listener(const struct net *net, const struct net_endpoint *peer);
/* Whether `count` exchanges that took `total_ns` are slow on the whole, or in a tail that matters.
 */
bool exchanges_are_slow(const struct histogram *answered, uint64_t count, uint64_t total_ns,
			uint64_t interval_ns);

static inline bool is_name_server(const struct net_endpoint *peer)
{
	return peer->id.protocol == PROTOCOL_UDP && peer->id.port == 53;
}
