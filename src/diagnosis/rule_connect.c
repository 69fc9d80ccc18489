#include <sys/param.h>

#include "base/clock.h"
#include "diagnosis/peer_time.h"
#include "model/tally.h"

#define MIN_FAILURES 2
#define MIN_PERCENT_OF_CONNECTS 10
/* A client that tries two addresses at once gives up the slower one sooner. */
#define MIN_GIVEN_UP_NS (400 * NS_PER_MS)

/* A name with an IPv6 and an IPv4 address is tried at both, and one of them may well refuse. */
static bool has_twin_that_works(const struct net *net, const struct net_endpoint *peer,
				uint64_t failures)
{
	if (peer->totals[NET_CONNECTS])
		return false;
	table_for_each(struct net_endpoint, other, &net->peers)
		if (other->id.port == peer->id.port &&
		    !strchr(other->address, ':') != !strchr(peer->address, ':') &&
		    reaches(other->totals[NET_CONNECTS] + 1, failures, 90) &&
		    other->totals[NET_CONNECTS])
			return true;
	return false;
}

static uint64_t count_failures(const struct net_endpoint *peer)
{
	const struct histogram *failed = &peer->exchanges[EXCHANGE_FAILED];

	return less(failed->count,
		    failures_of(peer, "EADDRNOTAVAIL") + (failed->max_ns < MIN_GIVEN_UP_NS
								  ? failures_of(peer, "ECANCELED")
								  : 0));
}

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct net *net = &facts->target->net;
	uint64_t most = MIN_FAILURES - 1;

	table_for_each(struct net_endpoint, peer, &net->peers) {
		uint64_t failures = count_failures(peer);

		if (failures > most &&
		    reaches(failures, failures + peer->totals[NET_CONNECTS],
			    MIN_PERCENT_OF_CONNECTS) &&
		    !has_twin_that_works(net, peer, failures)) {
			most = failures;
			finding->endpoint = peer;
		}
	}
	if (!finding->endpoint)
		return false;
	finding->total_ns = histogram_total_up_to(&finding->endpoint->exchanges[EXCHANGE_FAILED],
						  facts->interval_ns);
	finding->rank = RANK_FAULT;
	/* Requests that needed it have slept between their attempts, which is then its doing too.
	 */
	if (finding->endpoint->totals[NET_FOR_REQUESTS_NS])
		finding->requests_ns =
			MIN(facts->requests.parts_ns[PART_STALLED] +
				    finding->endpoint->totals[NET_FOR_REQUESTS_NS] + 1,
			    facts->requests.total_ns);
	delays_requests(facts, finding);
	return true;
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *peer = wording->finding->endpoint;
	uint64_t failures = peer->exchanges[EXCHANGE_FAILED].count;
	tally_list errors = tally_sorted(&peer->failures);

	say(wording, "%s of %s connects to ", format_count(failures).text,
	    format_count(failures + peer->totals[NET_CONNECTS]).text);
	say_endpoint(wording);
	say(wording, " failed");
	array_for_each(error, &errors)
		say(wording, "%s %s with %s%s", error == errors.items ? ":" : ",",
		    format_count(error->count).text, error->name,
		    strcmp(error->name, "ECONNREFUSED") == 0 ? " (refused: nothing listens there)"
		    : strcmp(error->name, "ECANCELED") == 0  ? " (no answer until it gave up)"
							     : "");
	say(wording, ".");
	array_free(&errors);
}

const struct rule connect_rule = {
	.name = "connect_failures",
	.cause = CAUSE_NETWORK,
	.meaning = "Its connects to a peer fail.",
	.find = find,
	.word = word,
	.remedy = "check that the peer runs and can be reached",
	.command = "net-latency",
};
