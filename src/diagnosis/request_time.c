/*
 * The kernel says how long requests took, and which calls they waited for. The rest of their time
 * is shared out among what the threads did, the surest evidence first, and what is left then is
 * stalled.
 */
#include "diagnosis/request_time.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/parse.h"

#define SLOW_MEAN_NS (20 * NS_PER_MS)
#define SLOW_TAIL_NS (100 * NS_PER_MS)
/* Less than this in all is chance: a start, or one bad moment on a busy machine. */
#define MIN_SLOW_NS (300 * NS_PER_MS)
#define MIN_SLOW_PERCENT 3
/* A CPU that is this busy whenever a request is open is what the requests queue for. */
#define SATURATED_PERCENT 80
/* With this much of their time spent unread, requests wait behind a blocked event loop. */
#define BLOCKED_LOOP_PERCENT 30
/* A call that hangs began about when the request did that hangs on it. */
#define SAME_AGE_NS NS_PER_SECOND

bool exchanges_are_slow(const struct histogram *answered, uint64_t count, uint64_t total_ns,
			uint64_t interval_ns)
{
	uint64_t least_ns =
		MAX(MIN(MIN_SLOW_NS, interval_ns / 2), interval_ns / 100 * MIN_SLOW_PERCENT);
	uint64_t tail_ns = MIN(histogram_total_from(answered, SLOW_TAIL_NS), total_ns);

	return total_ns >= least_ns && count &&
	       (total_ns / count >= SLOW_MEAN_NS ||
		(tail_ns >= least_ns && reaches(tail_ns, total_ns, 50)));
}

static bool is_loopback(const char *address)
{
	return after_prefix(address, "127.") || strcmp(address, "::1") == 0;
}

bool is_own_listener(const struct net *net, const struct net_endpoint *peer)
{
	table_for_each(struct net_endpoint, listener, &net->listeners) {
		bool takes_any = strcmp(listener->address, "0.0.0.0") == 0 ||
				 strcmp(listener->address, "::") == 0;

		if (listener->id.protocol == peer->id.protocol &&
		    listener->id.port == peer->id.port &&
		    (strcmp(listener->address, peer->address) == 0 ||
		     (takes_any && is_loopback(peer->address))))
			return true;
	}
	return false;
}

uint64_t request_time_in_peer(const struct request_time *time, const struct net_endpoint *peer,
			      uint64_t interval_ns)
{
	const struct histogram *open = &peer->exchanges[EXCHANGE_OPEN];
	uint64_t credited_ns =
		peer->totals[NET_FOR_REQUESTS_NS] +
		(time->is_lower_bound ? peer->exchanges[EXCHANGE_OUTLASTED].total_ns : 0);
	bool hangs_alike = open->max_ns <= time->oldest_ns + time->oldest_ns / 20 &&
			   open->max_ns + SAME_AGE_NS + time->oldest_ns / 20 >= time->oldest_ns &&
			   open->max_ns >= time->oldest_ns / 2;

	/* A call is credited when a request is answered, so those still open have to be judged
	 * here. */
	if (!time->open || !(hangs_alike || (credited_ns && open->max_ns <= time->oldest_ns)))
		return credited_ns;
	return credited_ns + MIN(histogram_total_up_to(open, interval_ns),
				 time->open * MIN(time->oldest_ns, interval_ns));
}

/* What the listeners say, before anything is shared out. */
struct demand {
	uint64_t sure_ns;
	/* Of requests that hang or were never answered, which is trouble only with other evidence.
	 */
	uint64_t doubtful_ns, doubtful_count;
	uint64_t nagle_ns;
};

static void add_listener(struct request_time *time, struct demand *demand,
			 const struct net_endpoint *listener, uint64_t interval_ns)
{
	const struct histogram *answered = &listener->exchanges[EXCHANGE_ANSWERED];
	const struct histogram *open = &listener->exchanges[EXCHANGE_OPEN];
	const struct histogram *unread = &listener->exchanges[EXCHANGE_UNREAD];
	uint64_t unread_ns = histogram_total_up_to(unread, interval_ns);
	uint64_t open_ns =
		histogram_total_up_to(open, interval_ns) + listener->totals[NET_ABANDONED_NS];
	uint64_t open_count = open->count + listener->totals[NET_ABANDONED];
	uint64_t fresh = histogram_count_below(open, interval_ns - interval_ns / 8) +
			 listener->totals[NET_ABANDONED];
	/* No older than those that were answered; or they keep coming, and few are. */
	bool is_sure = (!listener->totals[NET_ABANDONED] && open->max_ns <= 2 * answered->max_ns) ||
		       (fresh >= 3 && fresh > answered->count);

	histogram_merge(&time->answered, answered);
	time->open += endpoint_open(listener);
	time->oldest_ns = MAX(time->oldest_ns, endpoint_oldest_ns(listener));
	time->count += answered->count + unread->count + (is_sure ? open_count : 0);
	time->unread_ns += listener->totals[NET_UNREAD_NS] + unread_ns;
	time->is_lower_bound |= endpoint_is_lower_bound(listener);
	time->listeners_in_use += answered->count || endpoint_open(listener);
	demand->nagle_ns += listener->totals[NET_NAGLE_NS];
	demand->sure_ns += listener->totals[NET_TIME_NS] + unread_ns + (is_sure ? open_ns : 0);
	demand->doubtful_ns += listener->late_ns + (is_sure ? 0 : open_ns);
	demand->doubtful_count += is_sure ? 0 : open_count;
	time->parked += is_sure ? 0 : open->count;
}

/* Returns the time in calls to others. That in its own listeners is counted there. */
static uint64_t add_peers(struct request_time *time, struct demand *demand, const struct net *net,
			  uint64_t interval_ns)
{
	uint64_t peers_ns = 0, unanswered_ns = 0;

	table_for_each(struct net_endpoint, peer, &net->peers) {
		uint64_t peer_ns = request_time_in_peer(time, peer, interval_ns);

		if (!peer_ns)
			continue;
		time->unread_ns += peer->totals[NET_UNREAD_NS];
		if (is_name_server(peer)) {
			time->dns_ns += peer_ns;
		} else if (is_own_listener(net, peer)) {
			uint64_t on_the_way_ns =
				MIN(peer_ns,
				    peer->totals[NET_NAGLE_NS] + peer->totals[NET_RETRANSMIT_NS]);

			demand->sure_ns = less(demand->sure_ns, peer_ns - on_the_way_ns);
			peers_ns += on_the_way_ns;
		} else {
			peers_ns += peer_ns;
		}
	}
	/* A query that is dropped beside one that is answered is no call of its own. */
	table_for_each(struct dns_name, name, &net->names)
		unanswered_ns += name->unanswered_ns;
	time->dns_ns = MAX(time->dns_ns, MIN(unanswered_ns, less(demand->sure_ns, peers_ns)));
	return peers_ns + time->dns_ns;
}

static uint64_t left_ns(const struct request_time *time)
{
	uint64_t rest_ns = time->total_ns;

	for (int part = 0; part < PART_COUNT; part++)
		rest_ns = less(rest_ns, time->parts_ns[part]);
	return rest_ns;
}

/* Shares out `amount_ns`, or what is left if that is less, in proportion to the weights. */
static void share_out(struct request_time *time, const uint64_t weights[PART_COUNT],
		      uint64_t amount_ns)
{
	uint64_t sum = 0;

	amount_ns = MIN(amount_ns, left_ns(time));
	for (int part = 0; part < PART_COUNT; part++)
		sum += weights[part];
	for (int part = 0; part < PART_COUNT; part++)
		time->parts_ns[part] += scaled(amount_ns, weights[part], sum);
}

static uint64_t sum_of(const uint64_t parts_ns[PART_COUNT])
{
	uint64_t sum_ns = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum_ns += parts_ns[part];
	return sum_ns;
}

/* How many requests can have waited at one time: those that come while the slowest lasts. */
static uint64_t most_at_once(const struct request_time *time, uint64_t interval_ns)
{
	return 1 + time->open +
	       scaled(time->count, MIN(time->answered.max_ns, interval_ns), interval_ns);
}

static void share_own_time(struct request_time *time, const struct thread_time *threads,
			   const uint64_t serving_ns[PART_COUNT], uint64_t interval_ns)
{
	uint64_t cpu_ns[PART_COUNT] = {}, others_ns[PART_COUNT] = {}, occupied_ns[PART_COUNT] = {};

	for (int part = 0; part < PART_IDLE; part++) {
		if (part <= PART_THROTTLED)
			cpu_ns[part] = threads->parts_ns[part];
		else if (part != PART_NETWORK)
			others_ns[part] = threads->parts_ns[part] - threads->waits[part].serving_ns;
		occupied_ns[part] = cpu_ns[part] + threads->waits[part].serving_ns;
	}
	others_ns[PART_LOCK] +=
		threads->goroutine_locks.total_ns - threads->goroutine_locks.serving_ns;

	uint64_t own_ns = left_ns(time), at_once = most_at_once(time, interval_ns);
	/* What lay unread waited for whatever kept the threads from reading, if that can be. */
	uint64_t locked_out_ns = MIN(time->unread_ns, threads->before_reading_ns * at_once);
	uint64_t unread_ns = time->unread_ns - locked_out_ns;
	uint64_t held_up_ns = sum_of(occupied_ns) * at_once;

	share_out(time, serving_ns, sum_of(serving_ns));
	time->parts_ns[PART_LOCK] += MIN(locked_out_ns, left_ns(time));
	share_out(time, occupied_ns, MIN(unread_ns, held_up_ns));
	share_out(time, cpu_ns, sum_of(cpu_ns));
	/* A server may hand its requests on to threads that read none. */
	share_out(time, others_ns, sum_of(others_ns));
	if (reaches(sum_of(cpu_ns), MIN(own_ns, interval_ns), SATURATED_PERCENT))
		share_out(time, cpu_ns, UINT64_MAX);
	/* A loop that is blocked also holds up the requests that it has read. */
	if (reaches(MIN(unread_ns, held_up_ns), own_ns, BLOCKED_LOOP_PERCENT))
		share_out(time, occupied_ns, less(held_up_ns, unread_ns));
}

/* An event loop's waits were for the peers, as far as those were waited for; then for the rest. */
static void explain_loops(const struct request_time *time, struct thread_time *threads)
{
	uint64_t loops_ns = threads->in_loops.serving_ns;
	uint64_t network_ns = MIN(loops_ns, less(time->parts_ns[PART_NETWORK],
						 threads->waits[PART_NETWORK].serving_ns));
	uint64_t stalled_ns = MIN(loops_ns - network_ns, time->unexplained_ns);

	threads->parts_ns[PART_NETWORK] += network_ns;
	threads->parts_ns[PART_STALLED] += stalled_ns;
	threads->parts_ns[PART_IDLE] -= network_ns + stalled_ns;
}

struct request_time request_time_of(const struct net *net, struct thread_time *threads,
				    uint64_t interval_ns)
{
	endpoint_list listeners = net_sorted(&net->listeners);
	struct request_time time = { .busiest = listeners.count ? listeners.items[0] : NULL };
	struct demand demand = {};
	uint64_t serving_ns[PART_COUNT] = {};

	array_for_each(listener, &listeners)
		add_listener(&time, &demand, *listener, interval_ns);
	array_free(&listeners);

	uint64_t peers_ns = add_peers(&time, &demand, net, interval_ns);

	/* A thread that waits for a peer is seen twice, and need not be in a call on its socket. */
	for (int part = PART_DISK; part < PART_IDLE; part++)
		serving_ns[part] = threads->waits[part].serving_ns;
	serving_ns[PART_LOCK] += threads->goroutine_locks.serving_ns;
	serving_ns[PART_STALLED] =
		less(serving_ns[PART_STALLED],
		     less(peers_ns, serving_ns[PART_NETWORK] + threads->in_loops.serving_ns));
	serving_ns[PART_NETWORK] = less(serving_ns[PART_NETWORK], peers_ns);

	uint64_t evidence_ns = peers_ns + sum_of(serving_ns) +
			       (threads->waits[PART_LOCK].stuck_threads && time.parked
					? less(threads->parts_ns[PART_LOCK], serving_ns[PART_LOCK])
					: 0);
	uint64_t confirmed_ns = MIN(less(evidence_ns, demand.sure_ns), demand.doubtful_ns);

	if (reaches(confirmed_ns, MIN(demand.doubtful_ns, interval_ns), 50)) {
		time.count += demand.doubtful_count;
		time.parked = 0;
	}
	time.total_ns = time.count ? demand.sure_ns + confirmed_ns : 0;
	time.parts_ns[PART_NETWORK] = MIN(peers_ns, time.total_ns);
	share_own_time(&time, threads, serving_ns, interval_ns);
	time.unexplained_ns = left_ns(&time);
	time.parts_ns[PART_STALLED] += time.unexplained_ns;
	explain_loops(&time, threads);

	/* The rest of an answer is held back after its request has ended. */
	time.total_ns += demand.nagle_ns;
	time.parts_ns[PART_NETWORK] += demand.nagle_ns;
	/* The total lacks what lies beyond the interval's ends, and what the client took to send.
	 */
	time.average_ns = MAX(
		scaled(time.total_ns, 1, time.count),
		time.is_lower_bound ? 0 : scaled(time.answered.total_ns, 1, time.answered.count));
	time.are_slow = exchanges_are_slow(&time.answered, time.count, time.total_ns, interval_ns);
	return time;
}

void request_time_release(struct request_time *time)
{
	histogram_release(&time->answered);
}
