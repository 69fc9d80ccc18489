#include <sys/param.h>

#include "base/clock.h"
#include "diagnosis/peer_time.h"

#define MIN_UNANSWERED_NS (900 * NS_PER_MS)
#define MIN_PERCENT_OF_INTERVAL 10

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct net *net = &facts->target->net;
	dns_name_list names = net_sorted_names(net);
	struct histogram replies = {};
	uint64_t unanswered = 0, unanswered_ns = 0;

	array_for_each(name, &names) {
		histogram_merge(&replies, &(*name)->latency);
		unanswered += (*name)->unanswered;
		unanswered_ns += (*name)->unanswered_ns;
	}
	finding->name = names.count ? names.items[0] : NULL;
	finding->total_ns = replies.total_ns + unanswered_ns;
	finding->requests_ns = MIN(facts->requests.dns_ns, facts->requests.parts_ns[PART_NETWORK]);

	bool is_slow = exchanges_are_slow(&replies, replies.count + unanswered, finding->total_ns,
					  facts->interval_ns);

	histogram_release(&replies);
	array_free(&names);
	if (!finding->name || delays_requests(facts, finding))
		return finding->name;
	if (unanswered_ns >= MIN_UNANSWERED_NS)
		finding->rank = RANK_FAULT;
	return finding->rank == RANK_FAULT ||
	       (!facts->requests.count && is_slow &&
		reaches(finding->total_ns, facts->interval_ns, MIN_PERCENT_OF_INTERVAL));
}

static void word(const struct wording *wording)
{
	const struct dns_name *name = wording->finding->name;
	uint64_t queries = name->latency.count + name->unanswered;
	size_t others = table_count(&wording->facts->target->net.names) - 1;

	say_waiting_for(wording);
	say(wording,
	    strchr(name->server, ':') ? "DNS: the name server [%s]:53 "
				      : "DNS: the name server %s:53 ",
	    name->server);
	if (name->unanswered)
		say(wording,
		    "left %s of %s quer%s for %s unanswered, and these timeouts took %s each.",
		    format_count(name->unanswered).text, format_count(queries).text,
		    queries == 1 ? "y" : "ies", name->name,
		    duration(wording, name->unanswered_ns / name->unanswered));
	else
		say(wording, "took %s at the median for %s quer%s for %s.",
		    duration(wording, histogram_percentile(&name->latency, 50)),
		    format_count(queries).text, queries == 1 ? "y" : "ies", name->name);
	if (others)
		say(wording, " It asked for %s other name%s too.", format_count(others).text,
		    plural(others));
}

const struct rule dns_rule = {
	.name = "dns",
	.cause = CAUSE_NETWORK,
	.meaning = "A name server is slow, or leaves queries unanswered.",
	.find = find,
	.word = word,
	.remedy = "check that name server, or cache its answers",
	.command = "net-latency --port 53",
};
