#include "model/net.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "model/tally.h"

#define OUT_OF_TURN_PERCENT 10

const char *const protocol_names[PROTOCOL_COUNT] = {
	[PROTOCOL_TCP] = "tcp", [PROTOCOL_UDP] = "udp", [PROTOCOL_UNIX] = "unix"
};

/* Every record of the network probe starts so. */
struct net_record {
	struct record_thread thread;
	struct record_endpoint endpoint;
};

static void note_name(char **name, const char *latest)
{
	if (*latest && (!*name || strcmp(*name, latest) != 0)) {
		free(*name);
		*name = must_copy_string(latest);
	}
}

/* The key is the id, and then the address. */
static struct net_endpoint *find_endpoint(struct table *table, struct record_endpoint id,
					  const char *address, bool may_add)
{
	size_t size = sizeof(id) + strlen(address);
	cleanup_free char *key = must(malloc(size));

	memcpy(mempcpy(key, &id, sizeof(id)), address, size - sizeof(id));

	struct net_endpoint *endpoint = table_find(table, key, size);

	if (!endpoint && may_add) {
		endpoint = table_add(table, key, size, sizeof(*endpoint));
		endpoint->id = id;
		endpoint->address = (const char *)table_key(endpoint) + sizeof(id);
	}
	return endpoint;
}

static struct net_endpoint *endpoint_of(struct net *net, const struct record *record)
{
	struct record_endpoint id = ((const struct net_record *)record_body(record))->endpoint;
	struct table *table = id.is_listener ? &net->listeners : &net->peers;
	struct net_endpoint *endpoint =
		find_endpoint(table, id, record_string(record, ENDPOINT_ADDRESS),
			      table_count(table) < MAX_NET_ENDPOINTS);

	id.port = 0;
	if (!endpoint)
		return find_endpoint(table, id, OTHER_ENDPOINTS, true);
	note_name(&endpoint->host, record_string(record, ENDPOINT_HOST));
	note_name(&endpoint->container, record_string(record, ENDPOINT_CONTAINER));
	note_name(&endpoint->pod, record_string(record, ENDPOINT_POD));
	return endpoint;
}

static void add_exchanges(struct net_endpoint *endpoint, const struct record *record)
{
	const struct exchanges_record *body = record_body(record);

	/* A later release may know more kinds. */
	if (body->kind >= EXCHANGE_KIND_COUNT)
		return;

	uint64_t count = histogram_add_band(&endpoint->exchanges[body->kind], body->first_bucket,
					    body->counts, body->total_ns, body->max_ns);

	if (body->kind == EXCHANGE_FAILED && count)
		tally_add(&endpoint->failures, record_string(record, ENDPOINT_ERROR), count);
	if (body->highest_port) {
		endpoint->lowest_port = body->lowest_port;
		endpoint->highest_port = body->highest_port;
	}
}

static void add_totals(struct net_endpoint *endpoint, const struct net_totals_record *body)
{
	for (int total = 0; total < NET_TOTAL_COUNT; total++)
		endpoint->totals[total] += body->totals[total];
	endpoint->late_ns += body->late_ns;
}

/* Several sockets can listen on one port, each with a queue of its own. */
static void add_queue(struct net_endpoint *endpoint, const struct listener_record *body)
{
	endpoint->has_queue = true;
	endpoint->backlog = MAX(endpoint->backlog, body->backlog);
	endpoint->queue_max = MAX(endpoint->queue_max, body->queue_max);
	endpoint->drops += body->drops;
	endpoint->queued += body->queued;
}

static void add_slow(struct net *net, const struct record *record)
{
	const struct slow_exchange_record *body = record_body(record);
	struct slow_exchange slow = { endpoint_of(net, record), body->thread, body->duration_ns,
				      record->time_ns };

	if (net->slow.count == 2 * (size_t)MAX_SLOW_EXCHANGES)
		net_finish(net);
	slow.thread.comm[sizeof(slow.thread.comm) - 1] = '\0';
	*array_add(&net->slow) = slow;
	net->slow_count++;
}

static void add_query(struct net *net, const struct record *record)
{
	const struct dns_record *body = record_body(record);
	const char *name = record_string(record, ENDPOINT_QUERY),
		   *server = record_string(record, ENDPOINT_ADDRESS),
		   *error = record_string(record, ENDPOINT_ERROR);
	cleanup_free char *key = must_format("%s%c%s", name, '\0', server);
	struct dns_name *entry = table_find(&net->names, key, strlen(name) + 1 + strlen(server));

	if (!entry && table_count(&net->names) < MAX_DNS_NAMES)
		entry = table_add(&net->names, key, strlen(name) + 1 + strlen(server),
				  sizeof(*entry));
	else if (!entry)
		entry = table_find_or_add(&net->names, OTHER_ENDPOINTS, sizeof(OTHER_ENDPOINTS),
					  sizeof(*entry));
	entry->name = table_key(entry);
	entry->server = entry->name + strlen(entry->name) + 1;
	if (body->is_answered) {
		histogram_add_value(&entry->latency, body->duration_ns);
	} else {
		entry->unanswered++;
		entry->unanswered_ns += body->duration_ns;
	}
	if (*error)
		tally_add(&entry->errors, error, 1);
}

bool net_add(struct net *net, const struct record *record)
{
	if (((const struct net_record *)record_body(record))->endpoint.protocol >= PROTOCOL_COUNT)
		return false;
	if (record->type == RECORD_EXCHANGES)
		add_exchanges(endpoint_of(net, record), record);
	else if (record->type == RECORD_NET_TOTALS)
		add_totals(endpoint_of(net, record), record_body(record));
	else if (record->type == RECORD_LISTENER)
		add_queue(endpoint_of(net, record), record_body(record));
	else if (record->type == RECORD_SLOW_EXCHANGE)
		add_slow(net, record);
	else
		add_query(net, record);
	return true;
}

static int compare_slow(const void *left, const void *right)
{
	const struct slow_exchange *a = left, *b = right;

	return compare_numbers(b->duration_ns, a->duration_ns)
		       ?: compare_numbers(a->end_ns, b->end_ns);
}

void net_finish(struct net *net)
{
	array_sort(&net->slow, compare_slow);
	net->slow.count = MIN(net->slow.count, MAX_SLOW_EXCHANGES);
}

static void clear_endpoints(struct table *endpoints)
{
	table_for_each(struct net_endpoint, endpoint, endpoints) {
		free(endpoint->host);
		free(endpoint->container);
		free(endpoint->pod);
		for (int kind = 0; kind < EXCHANGE_KIND_COUNT; kind++)
			histogram_release(&endpoint->exchanges[kind]);
		table_clear(&endpoint->failures);
	}
	table_clear(endpoints);
}

void net_clear(struct net *net)
{
	clear_endpoints(&net->listeners);
	clear_endpoints(&net->peers);
	table_for_each(struct dns_name, name, &net->names) {
		histogram_release(&name->latency);
		table_clear(&name->errors);
	}
	table_clear(&net->names);
	array_free(&net->slow);
	net->slow_count = 0;
}

uint64_t endpoint_time_ns(const struct net_endpoint *endpoint)
{
	uint64_t time_ns = endpoint->totals[NET_ABANDONED_NS] + endpoint->totals[NET_CONNECT_NS];

	for (int kind = 0; kind <= EXCHANGE_FAILED; kind++)
		time_ns += endpoint->exchanges[kind].total_ns;
	return time_ns;
}

static int compare_endpoints(const void *left, const void *right)
{
	const struct net_endpoint *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(endpoint_time_ns(b), endpoint_time_ns(a)) ?: strcmp(a->address, b->address) ?: compare_numbers(a->id.port, b->id.port) ?: compare_numbers(a->id.protocol, b->id.protocol);
}

endpoint_list net_sorted(const struct table *endpoints)
{
	endpoint_list list = {};

	table_for_each(struct net_endpoint, endpoint, endpoints)
		*array_add(&list) = endpoint;
	array_sort(&list, compare_endpoints);
	return list;
}

static int compare_names(const void *left, const void *right)
{
	const struct dns_name *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->latency.total_ns + b->unanswered_ns, a->latency.total_ns + a->unanswered_ns) ?: strcmp(a->name, b->name) ?: strcmp(a->server, b->server);
}

dns_name_list net_sorted_names(const struct net *net)
{
	dns_name_list list = {};

	table_for_each(struct dns_name, name, &net->names)
		*array_add(&list) = name;
	array_sort(&list, compare_names);
	return list;
}

/* A TCP connection is followed from its handshake, and a Unix one only once it is accepted. */
uint64_t endpoint_open(const struct net_endpoint *endpoint)
{
	return endpoint->exchanges[EXCHANGE_OPEN].count +
	       endpoint->exchanges[EXCHANGE_UNREAD].count +
	       (endpoint->id.protocol == PROTOCOL_UNIX ? endpoint->queued : 0);
}

uint64_t endpoint_oldest_ns(const struct net_endpoint *endpoint)
{
	return MAX(endpoint->exchanges[EXCHANGE_OPEN].max_ns,
		   endpoint->exchanges[EXCHANGE_UNREAD].max_ns);
}

bool endpoint_is_lower_bound(const struct net_endpoint *endpoint)
{
	uint64_t answered = endpoint->exchanges[EXCHANGE_ANSWERED].count;

	return answered &&
	       endpoint->totals[NET_OUT_OF_TURN] * 100 >= answered * OUT_OF_TURN_PERCENT;
}

uint64_t endpoint_rtt_ns(const struct net_endpoint *endpoint)
{
	return endpoint->totals[NET_RTT_SUM_NS] / MAX(endpoint->totals[NET_RTT_SAMPLES], 1);
}

const char *endpoint_name(const struct net_endpoint *endpoint)
{
	return endpoint->container ?: endpoint->host;
}

char *endpoint_text(const struct net_endpoint *endpoint)
{
	if (!endpoint->id.port)
		return must_copy_string(endpoint->address);
	return must_format(strchr(endpoint->address, ':') ? "[%s]:%u" : "%s:%u", endpoint->address,
			   endpoint->id.port);
}

char *endpoint_title(const struct net_endpoint *endpoint)
{
	cleanup_free char *text = endpoint_text(endpoint);

	return endpoint_name(endpoint) ? must_format("%s (%s)", endpoint_name(endpoint), text)
				       : take_pointer(text);
}
