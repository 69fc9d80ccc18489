#include "diagnosis/peer_time.h"

#include <sys/param.h>

#define NAGLE_PERCENT 50
/* The peer's own retransmits are not seen, and cost about as much again. */
#define RETRANSMIT_PERCENT 25
#define MIN_PERCENT_OF_INTERVAL 10

uint64_t failures_of(const struct net_endpoint *peer, const char *error)
{
	const uint64_t *count = table_find(&peer->failures, error, strlen(error));

	return count ? *count : 0;
}

uint64_t peer_time_ns(const struct facts *facts, const struct net_endpoint *peer)
{
	const uint64_t *totals = peer->totals;

	/* What comes late is an answer if a thread was blocked for it, and may otherwise be news.
	 */
	return totals[NET_TIME_NS] + totals[NET_CONNECT_NS] + totals[NET_ABANDONED_NS] +
	       histogram_total_up_to(&peer->exchanges[EXCHANGE_OPEN], facts->interval_ns) +
	       histogram_total_up_to(&peer->exchanges[EXCHANGE_FAILED], facts->interval_ns) +
	       MIN(peer->late_ns, less(facts->threads.parts_ns[PART_NETWORK], totals[NET_TIME_NS]));
}

static enum peer_delay delay_of(const struct facts *facts, const struct net_endpoint *peer)
{
	uint64_t time_ns = peer_time_ns(facts, peer);

	if (is_name_server(peer))
		return DELAY_IN_DNS;
	if (reaches(peer->totals[NET_NAGLE_NS], time_ns, NAGLE_PERCENT))
		return DELAY_BY_NAGLE;
	return reaches(peer->totals[NET_RETRANSMIT_NS], time_ns, RETRANSMIT_PERCENT)
		       ? DELAY_BY_RETRANSMITS
		       : DELAY_IN_PEER;
}

/* With no request to tell, a call that only stays open may be a subscription. */
static bool delays_client(const struct facts *facts, const struct net_endpoint *peer,
			  uint64_t time_ns)
{
	const struct histogram *answered = &peer->exchanges[EXCHANGE_ANSWERED];
	uint64_t ended = answered->count + peer->totals[NET_ABANDONED] +
			 peer->exchanges[EXCHANGE_FAILED].count;
	bool blocks_thread = reaches(facts->threads.parts_ns[PART_NETWORK],
				     MIN(time_ns, facts->interval_ns), 50);

	if (!blocks_thread && facts->requests.busiest)
		return false;
	if (!blocks_thread)
		time_ns -=
			histogram_total_up_to(&peer->exchanges[EXCHANGE_OPEN], facts->interval_ns);
	return reaches(time_ns, facts->interval_ns, MIN_PERCENT_OF_INTERVAL) &&
	       exchanges_are_slow(answered, MAX(ended, 1), time_ns, facts->interval_ns);
}

bool find_worst_peer(const struct facts *facts, struct finding *finding, enum peer_delay delay)
{
	const struct request_time *requests = &facts->requests;
	const struct net *net = &facts->target->net;

	table_for_each(struct net_endpoint, peer, &net->peers) {
		uint64_t time_ns = peer_time_ns(facts, peer);
		uint64_t requests_ns = MIN(request_time_in_peer(requests, peer, facts->interval_ns),
					   requests->parts_ns[PART_NETWORK]);

		if ((requests->count ? requests_ns <= finding->requests_ns
				     : time_ns <= finding->total_ns) ||
		    delay_of(facts, peer) != delay ||
		    (delay == DELAY_IN_PEER && is_own_listener(net, peer)) ||
		    (!requests->count && !delays_client(facts, peer, time_ns)))
			continue;
		finding->endpoint = peer;
		finding->total_ns = time_ns;
		finding->requests_ns = requests_ns;
	}
	if (!finding->endpoint)
		return false;
	finding->stack = facts->threads.waits[PART_NETWORK].stack;
	if (!requests->count)
		finding->stuck_threads = facts->threads.waits[PART_NETWORK].stuck_threads;
	return !requests->count || delays_requests(facts, finding);
}

void say_waiting_for(const struct wording *wording)
{
	const struct facts *facts = wording->facts;
	uint64_t busy_ns = thread_time_busy_ns(&facts->threads), calls_ns = 0;

	if (say_share(wording)) {
		say(wording, " waiting for ");
		return;
	}
	table_for_each(struct net_endpoint, peer, &facts->target->net.peers)
		calls_ns += peer_time_ns(facts, peer);
	/* An event loop's calls block no thread. */
	busy_ns = MAX(busy_ns, busy_ns - facts->threads.parts_ns[PART_NETWORK] + calls_ns);
	say(wording, "It spends %.0f%% of its time (%s) waiting for ",
	    100.0 * wording->finding->total_ns / MAX(MAX(busy_ns, wording->finding->total_ns), 1),
	    duration(wording, wording->finding->total_ns));
}
