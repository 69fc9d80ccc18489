#include "diagnosis/peer_time.h"

/* diagnose() leaves this out where another rule says more about the network. */
static bool find(const struct facts *facts, struct finding *finding)
{
	const struct net *net = &facts->target->net;
	uint64_t most_ns = 0;

	table_for_each(struct net_endpoint, peer, &net->peers) {
		uint64_t time_ns = facts->requests.count ? peer->totals[NET_FOR_REQUESTS_NS]
							 : peer_time_ns(facts, peer);

		if (time_ns > most_ns) {
			most_ns = time_ns;
			finding->endpoint = peer;
		}
	}
	if (!finding->endpoint)
		finding->command = "syscall-latency --slower-than 10ms";
	/* Beside requests, a call that none of them waits for is no delay. */
	return part_stands_out(facts, finding, PART_NETWORK) &&
	       (!facts->requests.count || delays_requests(facts, finding));
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *peer = wording->finding->endpoint;

	if (say_share(wording))
		say(wording, " waiting");
	else
		say(wording, "Waited %s", duration(wording, wording->finding->total_ns));
	say(wording, " for the other end of a connection or pipe, to answer or to read.");
	if (peer) {
		const struct histogram *calls = &peer->exchanges[EXCHANGE_ANSWERED];

		say(wording, " Of its peers, ");
		say_endpoint(wording);
		say(wording, " took longest: %s call%s, median %s.",
		    format_count(calls->count).text, plural(calls->count),
		    duration(wording, histogram_percentile(calls, 50)));
	}
	say_stuck(wording, ", which looks the same as waiting to be sent work");
}

const struct rule network_rule = {
	.name = "network_wait",
	.cause = CAUSE_NETWORK,
	.meaning = "It waits for sockets or pipes, and no one peer is slow.",
	.find = find,
	.word = word,
	.command = "net-latency",
};
