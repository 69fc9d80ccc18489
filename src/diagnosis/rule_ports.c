#include "diagnosis/peer_time.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	table_for_each(struct net_endpoint, peer, &facts->target->net.peers)
		if (failures_of(peer, "EADDRNOTAVAIL") >
		    (finding->endpoint ? failures_of(finding->endpoint, "EADDRNOTAVAIL") : 0))
			finding->endpoint = peer;
	finding->rank = RANK_FIRST;
	finding->total_ns =
		finding->endpoint ? finding->endpoint->exchanges[EXCHANGE_FAILED].total_ns : 0;
	return finding->endpoint;
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *peer = wording->finding->endpoint;
	uint64_t failures = failures_of(peer, "EADDRNOTAVAIL");

	say(wording, "Its ephemeral ports have run out: %s connect%s to ",
	    format_count(failures).text, plural(failures));
	say_endpoint(wording);
	say(wording,
	    " failed with EADDRNOTAVAIL, since all of the port range %u-%u (net.ipv4.ip_local_port_range) is in use or in TIME_WAIT.",
	    peer->lowest_port, peer->highest_port);
}

const struct rule ports_rule = {
	.name = "ports_exhausted",
	.cause = CAUSE_NETWORK,
	.meaning = "Its connects find no free ephemeral port.",
	.find = find,
	.word = word,
	.remedy = "reuse connections, or widen the range",
	.command = "net-latency",
};
