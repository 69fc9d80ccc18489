#include "model/tally.h"
#include "view/json.h"

static json_t *json_if(bool is_known, uint64_t number)
{
	return is_known ? json_integer(number < INT64_MAX ? number : INT64_MAX) : json_null();
}

static json_t *json_endpoint(const struct net_endpoint *endpoint)
{
	const uint64_t *totals = endpoint->totals;
	json_t *object = json_address(endpoint);

	json_add_histogram(object, &endpoint->exchanges[EXCHANGE_ANSWERED]);
	json_add(object, "lower_bound", json_boolean(endpoint_is_lower_bound(endpoint)));
	json_add_number(object, "open", endpoint_open(endpoint));
	json_add_number(object, "oldest_ns", endpoint_oldest_ns(endpoint));
	json_add_number(object, "abandoned", totals[NET_ABANDONED]);
	json_add_number(object, "unread_ns", totals[NET_UNREAD_NS]);
	json_add_number(object, "nagle_ns", totals[NET_NAGLE_NS]);
	json_add_number(object, "bytes_sent", totals[NET_BYTES_SENT]);
	json_add_number(object, "bytes_received", totals[NET_BYTES_RECEIVED]);
	json_add_number(object, "retransmits", totals[NET_RETRANSMITS]);
	json_add_number(object, "resets", totals[NET_RESETS]);
	json_add(object, "rtt_ns", json_if(totals[NET_RTT_SAMPLES], endpoint_rtt_ns(endpoint)));
	if (endpoint->id.is_listener) {
		json_add(object, "backlog", json_if(endpoint->has_queue, endpoint->backlog));
		json_add(object, "queue_max", json_if(endpoint->has_queue, endpoint->queue_max));
		json_add(object, "drops", json_if(endpoint->has_queue, endpoint->drops));
		return object;
	}
	json_add(object, "name", json_text(endpoint_name(endpoint)));
	json_add(object, "container", json_text(endpoint->container));
	json_add(object, "pod", json_text(endpoint->pod));
	json_add(object, "host", json_text(endpoint->host));
	json_add_number(object, "connects", totals[NET_CONNECTS]);
	json_add(object, "connect_failures", json_tally(&endpoint->failures));
	return object;
}

static void write_endpoints(struct json_writer *writer, const char *key,
			    const struct table *endpoints)
{
	endpoint_list list = net_sorted(endpoints);

	json_open_array(writer, key);
	array_for_each(endpoint, &list)
		json_write(writer, json_endpoint(*endpoint));
	json_close_array(writer);
	array_free(&list);
}

static void write_names(struct json_writer *writer, const struct net *net)
{
	dns_name_list list = net_sorted_names(net);

	json_open_array(writer, "dns");
	array_for_each(name, &list) {
		json_t *object = json_object();

		json_add(object, "name", json_text((*name)->name));
		json_add(object, "server", json_text((*name)->server));
		json_add_histogram(object, &(*name)->latency);
		json_add_number(object, "unanswered", (*name)->unanswered);
		json_add_number(object, "errors", tally_total(&(*name)->errors));
		json_add(object, "rcodes", json_tally(&(*name)->errors));
		json_write(writer, object);
	}
	json_close_array(writer);
	array_free(&list);
}

static void write_slow(struct json_writer *writer, const struct net *net)
{
	json_open_array(writer, "slow");
	array_for_each(slow, &net->slow) {
		json_t *object = json_address(slow->endpoint);

		json_add(object, "kind",
			 json_text(slow->endpoint->id.is_listener ? "request" : "call"));
		json_add_number(object, "duration_ns", slow->duration_ns);
		json_add_number(object, "end_ns", slow->end_ns);
		json_add(object, "comm", json_text(slow->thread.comm));
		json_add_pids(object, &slow->thread);
		json_write(writer, object);
	}
	json_close_array(writer);
}

void view_net_json(const struct trace *trace, const struct output *output)
{
	struct json_writer writer = json_begin_result(trace, output);

	trace_for_each_target(target, trace) {
		const struct net *net = &target->net;
		json_t *object = json_target(trace, target, net_is_empty(net));

		json_add_number(object, "slow_omitted", net->slow_count - net->slow.count);
		json_open_object(&writer, object);
		write_endpoints(&writer, "served", &net->listeners);
		write_endpoints(&writer, "peers", &net->peers);
		write_names(&writer, net);
		write_slow(&writer, net);
		json_close_object(&writer, NULL);
	}
	json_end_result(&writer, NULL);
}
