#include "base/clock.h"
#include "diagnosis/rule.h"

/* With less, the queue is the fault. With more, it overflows because the server falls behind. */
#define USUAL_BACKLOG 128
/* A client sends its SYN again after this long. */
#define DROP_NS NS_PER_SECOND

/* A Unix socket drops nothing: its clients block, or get EAGAIN. */
static bool overflows(const struct net_endpoint *listener)
{
	if (listener->id.protocol == PROTOCOL_UNIX)
		return listener->queue_max > listener->backlog &&
		       listener->queued > listener->backlog;
	return listener->drops && listener->queue_max >= listener->backlog;
}

static bool find(const struct facts *facts, struct finding *finding)
{
	table_for_each(struct net_endpoint, listener, &facts->target->net.listeners)
		if (overflows(listener) &&
		    (!finding->endpoint || listener->drops > finding->endpoint->drops))
			finding->endpoint = listener;
	if (!finding->endpoint)
		return false;
	finding->total_ns = finding->endpoint->drops * DROP_NS;
	finding->rank = finding->endpoint->backlog < USUAL_BACKLOG ? RANK_FIRST : RANK_FAULT;
	return true;
}

static void word(const struct wording *wording)
{
	const struct net_endpoint *listener = wording->finding->endpoint;

	say(wording, "The listen queue of ");
	say_endpoint(wording);
	say(wording,
	    " overflows: its backlog is %s, and connections come faster than it accepts them. ",
	    format_count(listener->backlog).text);
	if (listener->drops)
		say(wording, "There were %s drop%s, and each costs a client a second or more.",
		    format_count(listener->drops).text, plural(listener->drops));
	else
		say(wording, "Further clients have to wait, or are turned away.");
}

const struct rule listen_queue_rule = {
	.name = "listen_queue",
	.cause = CAUSE_NETWORK,
	.meaning = "Its queue of connections that wait to be accepted overflows.",
	.find = find,
	.word = word,
	.remedy = "accept sooner, or raise the backlog of listen()",
	.command = "net-latency",
};
