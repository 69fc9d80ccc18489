#include "model/net_metrics.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "model/table_copy.h"
#include "model/tally.h"

/* An interval is gone through twice, so that no newcomer takes the place of one that is in use. */
enum pass {
	MARK_USED,
	ADD_SUMS,
	PASS_COUNT
};

struct sighting {
	const char *first_label, *second_label;
	bool is_active;
};

static void remove_metric(struct table *table, struct net_metric *metric)
{
	table_clear(&metric->errors);
	free(metric->peer_name);
	table_remove(table, metric);
}

static struct net_metric *find_other(const struct table *table)
{
	return table_find(table, OTHER_METRIC, sizeof(OTHER_METRIC));
}

/* One that has been idle for as long as an ended container stays has had its last scrape too. */
static bool make_room(struct table *table, const struct series_bounds *bounds, bool may_displace)
{
	const struct net_metric *other = find_other(table);

	if (table_count(table) - (other != NULL) < bounds->places)
		return true;
	table_for_each(struct net_metric, metric, table) {
		if (may_displace && metric != other &&
		    metric->used_ns + bounds->linger_ns < bounds->now_ns) {
			remove_metric(table, metric);
			return true;
		}
	}
	return false;
}

/* Returns where to add its sums, or NULL if that is for a later pass. */
static struct net_metric *place(struct table *table, const struct series_bounds *bounds,
				enum pass pass, struct sighting seen)
{
	/* Texts that print alike must share a series, since Prometheus refuses a second. */
	cleanup_free char *label = text_as_printable(seen.first_label, "");
	cleanup_free char *key = must_format("%s%c%s", label, '\0', seen.second_label);
	size_t size = strlen(label) + 1 + strlen(seen.second_label);
	struct net_metric *metric = table_find(table, key, size);

	if (metric && seen.is_active)
		metric->used_ns = bounds->now_ns;
	if (pass == MARK_USED)
		return NULL;
	if (metric)
		return metric;
	if (strcmp(label, OTHER_ENDPOINTS) == 0 || !make_room(table, bounds, seen.is_active))
		return table_find_or_add(table, OTHER_METRIC, sizeof(OTHER_METRIC),
					 sizeof(*metric));
	metric = table_add(table, key, size, sizeof(*metric));
	metric->used_ns = bounds->now_ns;
	return metric;
}

static void add_errors(struct net_metric *metric, const struct table *errors)
{
	table_for_each(uint64_t, count, errors)
		tally_add(&metric->errors, table_key(count), *count);
}

/* A listener is reported in every interval, even if nobody comes. */
static bool is_active(const struct net_endpoint *endpoint)
{
	uint64_t any = endpoint->drops | endpoint->queued;

	for (int kind = 0; kind < EXCHANGE_KIND_COUNT; kind++)
		any |= endpoint->exchanges[kind].count;
	for (int total = 0; total < NET_TOTAL_COUNT; total++)
		any |= endpoint->totals[total];
	return any;
}

static void add_endpoint(struct table *table, const struct series_bounds *bounds, enum pass pass,
			 const struct net_endpoint *endpoint)
{
	cleanup_free char *address = endpoint_text(endpoint);
	struct net_metric *metric =
		place(table, bounds, pass,
		      (struct sighting){ address, protocol_names[endpoint->id.protocol],
					 is_active(endpoint) });

	if (!metric)
		return;
	metric_histogram_add(&metric->latency, &endpoint->exchanges[EXCHANGE_ANSWERED]);
	metric->unanswered += endpoint->totals[NET_ABANDONED];
	metric->bytes_sent += endpoint->totals[NET_BYTES_SENT];
	metric->bytes_received += endpoint->totals[NET_BYTES_RECEIVED];
	metric->connects += endpoint->totals[NET_CONNECTS];
	metric->retransmits += endpoint->totals[NET_RETRANSMITS];
	metric->resets += endpoint->totals[NET_RESETS];
	metric->out_of_turn += endpoint->totals[NET_OUT_OF_TURN];
	metric->drops += endpoint->drops;
	metric->open += endpoint_open(endpoint);
	metric->oldest_ns = MAX(metric->oldest_ns, endpoint_oldest_ns(endpoint));
	add_errors(metric, &endpoint->failures);
	if (endpoint_name(endpoint) && metric != find_other(table)) {
		free(metric->peer_name);
		metric->peer_name = must_copy_string(endpoint_name(endpoint));
	}
}

static void add_name(struct table *table, const struct series_bounds *bounds, enum pass pass,
		     const struct dns_name *name)
{
	struct net_metric *metric =
		place(table, bounds, pass, (struct sighting){ name->name, name->server, true });

	if (!metric)
		return;
	metric_histogram_add(&metric->latency, &name->latency);
	metric->unanswered += name->unanswered;
	add_errors(metric, &name->errors);
}

/* Those that took the most time get the free places. */
void net_metrics_add(struct net_metrics *metrics, const struct net *net,
		     const struct series_bounds *bounds)
{
	endpoint_list listeners = net_sorted(&net->listeners), peers = net_sorted(&net->peers);
	dns_name_list names = net_sorted_names(net);

	net_metrics_reset_open(metrics);
	for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
		array_for_each(listener, &listeners)
			add_endpoint(&metrics->listeners, bounds, pass, *listener);
		array_for_each(peer, &peers)
			add_endpoint(&metrics->peers, bounds, pass, *peer);
		array_for_each(name, &names)
			add_name(&metrics->names, bounds, pass, *name);
	}
	array_free(&listeners);
	array_free(&peers);
	array_free(&names);
}

void net_metrics_reset_open(struct net_metrics *metrics)
{
	table_for_each(struct net_metric, listener, &metrics->listeners)
		listener->open = listener->oldest_ns = 0;
	table_for_each(struct net_metric, peer, &metrics->peers)
		peer->open = peer->oldest_ns = 0;
}

static struct table copy_metrics(const struct table *table)
{
	struct table copy = table_copy(table, sizeof(struct net_metric));

	table_for_each(struct net_metric, metric, &copy) {
		metric->errors = table_copy(&metric->errors, sizeof(uint64_t));
		if (metric->peer_name)
			metric->peer_name = must_copy_string(metric->peer_name);
	}
	return copy;
}

struct net_metrics net_metrics_copy(const struct net_metrics *metrics)
{
	return (struct net_metrics){ copy_metrics(&metrics->listeners),
				     copy_metrics(&metrics->peers), copy_metrics(&metrics->names) };
}

static void remove_all(struct table *table)
{
	table_for_each(struct net_metric, metric, table)
		remove_metric(table, metric);
	table_clear(table);
}

void net_metrics_release(struct net_metrics *metrics)
{
	remove_all(&metrics->listeners);
	remove_all(&metrics->peers);
	remove_all(&metrics->names);
}
