#include "diagnosis/peer_time.h"

#define MANY_CALLS 5

static bool find(const struct facts *facts, struct finding *finding)
{
	return find_worst_peer(facts, finding, DELAY_IN_PEER);
}

static void say_network(const struct wording *wording, const struct net_endpoint *peer)
{
	uint64_t rtt_ns = endpoint_rtt_ns(peer), retransmits = peer->totals[NET_RETRANSMITS];
	uint64_t median_ns = histogram_percentile(&peer->exchanges[EXCHANGE_ANSWERED], 50);

	if (!rtt_ns || !median_ns)
		return;
	if (reaches(rtt_ns, median_ns, 50))
		say(wording, " Most of a call is the round trip, of %s.",
		    duration(wording, rtt_ns));
	else
		say(wording,
		    " The network is not the cause: the round trip is %s, with %s retransmit%s.",
		    duration(wording, rtt_ns), retransmits ? format_count(retransmits).text : "no",
		    plural(retransmits));
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *peer = wording->finding->endpoint;
	const struct histogram *calls = &peer->exchanges[EXCHANGE_ANSWERED],
			       *open = &peer->exchanges[EXCHANGE_OPEN];
	uint64_t requests = wording->facts->requests.count, abandoned = peer->totals[NET_ABANDONED];

	say_waiting_for(wording);
	say_endpoint(wording);
	say(wording, ": %s call%s", calls->count ? format_count(calls->count).text : "no answered",
	    plural(calls->count));
	if (requests && calls->count >= MANY_CALLS * requests)
		say(wording, ", %s for each request", format_count(calls->count / requests).text);
	if (calls->count)
		say(wording, ", median %s, p99 %s",
		    duration(wording, histogram_percentile(calls, 50)),
		    duration(wording, histogram_percentile(calls, 99)));
	if (endpoint_is_lower_bound(peer))
		say(wording, " to the first byte, and longer to the whole answer");
	if (open->max_ns > 2 * calls->max_ns)
		say(wording, "; %s still open, for up to %s", format_count(open->count).text,
		    duration(wording, open->max_ns));
	if (abandoned)
		say(wording, "; %s given up on", format_count(abandoned).text);
	if (reaches(peer->totals[NET_CONNECT_NS], wording->finding->total_ns, 25))
		say(wording, "; %s in connecting", duration(wording, peer->totals[NET_CONNECT_NS]));
	say(wording, ".");
	say_network(wording, peer);
	say_stuck(wording, ", which looks the same as waiting to be sent work");
}

const struct rule slow_peer_rule = {
	.name = "slow_peer",
	.cause = CAUSE_NETWORK,
	.meaning = "It waits for the answers of one peer.",
	.find = find,
	.word = word,
	.command = "net-latency",
	.blames_peer = true,
};
