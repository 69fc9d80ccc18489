#include "capture/dns_queries.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/dns_message.h"
#include "capture/net_addresses.h"

#define MAX_OPEN_QUERIES 65536
#define MAX_NAMED_ADDRESSES 65536
/* glibc, which waits longest, sends a query again after 5 s. */
#define PATIENCE_NS (5500 * NS_PER_MS)
#define LAST_PATIENCE_NS NS_PER_SECOND
/* musl asks all of its servers at once, and takes the first reply. */
#define SAME_ATTEMPT_NS (50 * NS_PER_MS)

struct open_query {
	struct thread_identity thread;
	struct in6_addr server;
	uint64_t sent_ns;
	char name[];
};

struct address_key {
	enum tag tag;
	struct in6_addr address;
};

/* `reply` is NULL if there was none. */
static void end_query(struct dns_queries *queries, struct open_query *query,
		      const struct dns_message *reply, uint64_t time_ns)
{
	struct tracer *tracer = queries->tracer;
	struct dns_record record = { record_thread_from(&query->thread),
				     { PROTOCOL_UDP, false, DNS_PORT },
				     reply != NULL,
				     time_ns > query->sent_ns ? time_ns - query->sent_ns : 0 };
	cleanup_free char *server = ip_address_text(&query->server);

	trace_put(tracer, &query->thread, RECORD_DNS, trace_time(tracer, time_ns), &record, server,
		  NULL, NULL, NULL, reply ? reply->error : NULL, query->name);
	table_remove(&queries->open, query);
}

static void forget_name(struct dns_queries *queries, char **name)
{
	if (name) {
		free(*name);
		table_remove(&queries->names, name);
	}
}

static void remember_names(struct dns_queries *queries, enum tag tag,
			   const struct dns_message *reply)
{
	for (size_t i = 0; i < reply->address_count; i++) {
		struct address_key key = { tag, reply->addresses[i] };

		forget_name(queries, table_find(&queries->names, &key, sizeof(key)));
		if (table_count(&queries->names) == MAX_NAMED_ADDRESSES)
			forget_name(queries, table_first(&queries->names));
		*(char **)table_add(&queries->names, &key, sizeof(key), sizeof(char *)) =
			must_copy_string(reply->name);
	}
}

void dns_queries_handle(struct dns_queries *queries, const struct dns_event *event)
{
	struct dns_message message;
	uint64_t time_ns = event->header.time_ns;

	if (!dns_message_parse(&message, event->message, event->size) ||
	    message.is_reply != event->is_reply)
		return;

	/* Not by socket, since a resolver may open a new one to send a query again. */
	cleanup_free char *key = must_format("%u %u %u %s", event->thread.target, event->thread.pid,
					     message.id, message.name);
	struct open_query *query = table_find(&queries->open, key, strlen(key));

	if (message.is_reply) {
		remember_names(queries, event->thread.target, &message);
		if (query)
			end_query(queries, query, &message, time_ns);
		return;
	}
	if (query && time_ns < query->sent_ns + SAME_ATTEMPT_NS)
		return;
	if (query)
		end_query(queries, query, NULL, time_ns);
	if (table_count(&queries->open) == MAX_OPEN_QUERIES) {
		trace_loss(queries->tracer, "too_many_queries", 1);
		return;
	}
	query = table_add(&queries->open, key, strlen(key),
			  sizeof(*query) + strlen(message.name) + 1);
	query->thread = event->thread;
	query->sent_ns = time_ns;
	memcpy(&query->server, event->server, sizeof(query->server));
	memcpy(query->name, message.name, strlen(message.name) + 1);
}

void dns_queries_expire(struct dns_queries *queries, bool is_last)
{
	uint64_t now_ns = loader_now_ns(&queries->tracer->loader);

	table_for_each(struct open_query, query, &queries->open) {
		if (query->sent_ns + (is_last ? LAST_PATIENCE_NS : PATIENCE_NS) > now_ns)
			break;
		end_query(queries, query, NULL, now_ns);
	}
}

const char *dns_queries_name(const struct dns_queries *queries, enum tag tag, const void *address)
{
	struct address_key key = { tag, *(const struct in6_addr *)address };
	char *const *name = table_find(&queries->names, &key, sizeof(key));

	return name ? *name : NULL;
}

void dns_queries_release(struct dns_queries *queries)
{
	table_clear(&queries->open);
	table_for_each(char *, name, &queries->names)
		forget_name(queries, name);
}
