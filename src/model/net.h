/* One target's listeners, peers and DNS queries in one interval. */
#pragma once

#include "base/table.h"
#include "model/histogram.h"
#include "stream/reader.h"

/* Of each; further ones are summed under this address or name. */
#define MAX_NET_ENDPOINTS 65536
#define MAX_DNS_NAMES 65536
#define OTHER_ENDPOINTS "other"
#define MAX_SLOW_EXCHANGES 10000

extern const char *const protocol_names[PROTOCOL_COUNT];

/* A listener, whose exchanges are requests; or a peer, whose exchanges are calls. */
struct net_endpoint {
	struct record_endpoint id;
	const char *address;
	/* For a peer, where they are known; else NULL. */
	char *host, *container, *pod;
	struct histogram exchanges[EXCHANGE_KIND_COUNT];
	uint64_t totals[NET_TOTAL_COUNT];
	uint64_t late_ns;
	struct table failures; /* a tally of connects, by errno */
	uint32_t lowest_port, highest_port;
	/* For a listener. */
	bool has_queue;
	uint64_t backlog, queue_max, drops, queued;
};

struct dns_name {
	const char *name, *server;
	struct histogram latency;
	uint64_t unanswered, unanswered_ns;
	struct table errors; /* a tally */
};

struct slow_exchange {
	const struct net_endpoint *endpoint;
	struct record_thread thread;
	uint64_t duration_ns, end_ns;
};

struct net {
	struct table listeners, peers; /* of struct net_endpoint */
	struct table names;
	ARRAY(struct slow_exchange) slow; /* slowest first, once finished */
	uint64_t slow_count;
};

typedef ARRAY(const struct net_endpoint *) endpoint_list;
typedef ARRAY(const struct dns_name *) dns_name_list;

/* Takes any record of the network probe. Returns false if it is malformed. */
bool net_add(struct net *net, const struct record *record);
void net_finish(struct net *net);
void net_clear(struct net *net);

static inline bool net_is_empty(const struct net *net)
{
	return !table_count(&net->listeners) && !table_count(&net->peers) &&
	       !table_count(&net->names);
}

/* The most time first. The caller frees the array. */
endpoint_list net_sorted(const struct table *endpoints);
dns_name_list net_sorted_names(const struct net *net);

/* In all of its exchanges and connects. */
uint64_t endpoint_time_ns(const struct net_endpoint *endpoint);
/* Exchanges that had no answer at the end of the interval, and the age of the oldest. */
uint64_t endpoint_open(const struct net_endpoint *endpoint);
uint64_t endpoint_oldest_ns(const struct net_endpoint *endpoint);
/* Whether its connections often do not take turns, so that its times may be too short. */
bool endpoint_is_lower_bound(const struct net_endpoint *endpoint);
/* 0 if it is not known. */
uint64_t endpoint_rtt_ns(const struct net_endpoint *endpoint);
/* Its container's name, or else its DNS name; or NULL. */
const char *endpoint_name(const struct net_endpoint *endpoint);
/* The caller frees these: ADDRESS:PORT or a Unix socket's path; and that after its name. */
char *endpoint_text(const struct net_endpoint *endpoint);
char *endpoint_title(const struct net_endpoint *endpoint);
