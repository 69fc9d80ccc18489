#include <sys/param.h>

#include "diagnosis/peer_time.h"

#define MIN_RETRANSMITS 5
#define MIN_PERCENT_OF_SEGMENTS 2
#define SEGMENT_SIZE 1400
/* A probe for a lost tail is sent much sooner, and often for nothing. */
#define MIN_LOST_NS 50000000

static uint64_t segments_of(const struct net_endpoint *endpoint)
{
	return MAX(endpoint->exchanges[EXCHANGE_ANSWERED].count,
		   endpoint->totals[NET_BYTES_SENT] / SEGMENT_SIZE);
}

static void find_lossiest(const struct table *endpoints, struct finding *finding)
{
	table_for_each(struct net_endpoint, endpoint, endpoints) {
		uint64_t retransmits = endpoint->totals[NET_RETRANSMITS];

		if (retransmits >= MIN_RETRANSMITS &&
		    endpoint->exchanges[EXCHANGE_ANSWERED].count &&
		    reaches(retransmits, segments_of(endpoint), MIN_PERCENT_OF_SEGMENTS) &&
		    (endpoint->id.is_listener ||
		     endpoint->totals[NET_RETRANSMIT_NS] / retransmits >= MIN_LOST_NS) &&
		    (!finding->endpoint ||
		     retransmits > finding->endpoint->totals[NET_RETRANSMITS]))
			finding->endpoint = endpoint;
	}
}

/* What a lost answer costs is seen only by the client, so there the count has to do. */
static bool find(const struct facts *facts, struct finding *finding)
{
	if (find_worst_peer(facts, finding, DELAY_BY_RETRANSMITS))
		return true;
	*finding = (struct finding){ .rule = finding->rule, .rank = RANK_FAULT };
	find_lossiest(&facts->target->net.listeners, finding);
	find_lossiest(&facts->target->net.peers, finding);
	finding->total_ns = finding->endpoint ? finding->endpoint->totals[NET_RETRANSMIT_NS] : 0;
	return finding->endpoint;
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *endpoint = wording->finding->endpoint;
	const struct histogram *answered = &endpoint->exchanges[EXCHANGE_ANSWERED];
	uint64_t retransmits = endpoint->totals[NET_RETRANSMITS];

	if (wording->finding->rank == RANK_FAULT) {
		say(wording, "Packets are lost on the way %s ",
		    endpoint->id.is_listener ? "to its clients on" : "to");
		say_endpoint(wording);
	} else {
		say_waiting_for(wording);
		say_endpoint(wording);
		say(wording, ", because packets are lost");
	}
	say(wording, ": %s retransmit%s in %s %s%s.", format_count(retransmits).text,
	    plural(retransmits), format_count(answered->count).text,
	    endpoint->id.is_listener ? "request" : "call", plural(answered->count));
	if (endpoint->id.is_listener)
		return;
	if (answered->count)
		say(wording, " A call takes %s at the median and %s at p99.",
		    duration(wording, histogram_percentile(answered, 50)),
		    duration(wording, histogram_percentile(answered, 99)));
	if (!answered->count ||
	    reaches(endpoint->totals[NET_CONNECT_NS], wording->finding->total_ns, 50))
		say(wording, " It may be out of reach, or its listen queue full.");
}

const struct rule retransmits_rule = {
	.name = "retransmits",
	.cause = CAUSE_NETWORK,
	.meaning = "Packets are lost, and TCP has to send them again.",
	.find = find,
	.word = word,
	.remedy = "look for drops on the path",
	.command = "net-latency",
};
