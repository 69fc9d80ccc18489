#include "diagnosis/peer_time.h"

/* A server's answer is held back in the same way, and its client sees the start of it at once. */
static bool find(const struct facts *facts, struct finding *finding)
{
	if (find_worst_peer(facts, finding, DELAY_BY_NAGLE))
		return true;
	*finding = (struct finding){ .rule = finding->rule };
	table_for_each(struct net_endpoint, listener, &facts->target->net.listeners) {
		if (listener->totals[NET_NAGLE_NS] > finding->total_ns) {
			finding->endpoint = listener;
			finding->total_ns = finding->requests_ns = listener->totals[NET_NAGLE_NS];
		}
	}
	return delays_requests(facts, finding);
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *endpoint = wording->finding->endpoint;
	uint64_t count = endpoint->exchanges[EXCHANGE_ANSWERED].count ?: 1;

	say_waiting_for(wording);
	say(wording, "Nagle's algorithm: it writes its %s ",
	    endpoint->id.is_listener ? "answers on" : "calls to");
	say_endpoint(wording);
	say(wording,
	    " in pieces, and the last is held back until the other side's delayed ACK, for %s on average. TCP_NODELAY on that socket would send it at once.",
	    duration(wording, endpoint->totals[NET_NAGLE_NS] / count));
}

const struct rule nagle_rule = {
	.name = "nagle",
	.cause = CAUSE_NETWORK,
	.meaning = "A small write is held back by Nagle's algorithm until a delayed ACK comes.",
	.find = find,
	.word = word,
	.remedy = "set TCP_NODELAY, or send each message in one write",
	.command = "net-latency",
};
