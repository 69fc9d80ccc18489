/* One target's sums by listener, peer and DNS name, each in a bounded number of series. */
#pragma once

#include "model/metric_histogram.h"
#include "model/net.h"

/* Its key is two labels with a NUL between: the address and the protocol, or the name and the
 * server. */
struct net_metric {
	struct metric_histogram latency;
	uint64_t unanswered;
	uint64_t bytes_sent, bytes_received, connects, retransmits, resets, drops, out_of_turn;
	/* At the end of the last interval. */
	uint64_t open, oldest_ns;
	struct table errors; /* a tally: of connects by errno, or of DNS replies by result */
	char *peer_name;     /* or NULL */
	uint64_t used_ns;
};

struct net_metrics {
	struct table listeners, peers, names; /* of struct net_metric */
};

struct series_bounds {
	uint64_t places; /* in each table, besides the one of OTHER_METRIC */
	uint64_t linger_ns, now_ns;
};

static inline const char *net_metric_second_label(const struct net_metric *metric)
{
	return strchr(table_key(metric), '\0') + 1;
}

void net_metrics_add(struct net_metrics *metrics, const struct net *net,
		     const struct series_bounds *bounds);
void net_metrics_reset_open(struct net_metrics *metrics);
struct net_metrics net_metrics_copy(const struct net_metrics *metrics);
void net_metrics_release(struct net_metrics *metrics);
