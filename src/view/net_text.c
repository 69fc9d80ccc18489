#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "model/tally.h"
#include "view/comparison.h"
#include "view/text.h"

#define MAX_ROWS 20
#define MAX_HISTOGRAMS 4
#define MAX_LISTED_SLOW 100
#define MAX_LABEL_WIDTH 60

#define duration(output, time_ns) format_duration(time_ns, (output)->unicode).text

static char *label_of(const struct net_endpoint *endpoint)
{
	cleanup_free char *title = endpoint_title(endpoint);
	cleanup_free char *label =
		must_format("%s%s", title, endpoint->id.protocol == PROTOCOL_UDP ? " udp" : "");

	return text_as_printable(label, "");
}

static void print_heading(const struct output *output, const char *title, int width,
			  const char *noun)
{
	fprintf(output->file, "\n%-*s%10s%9s%9s%9s%9s", width, title, noun, "TOTAL", "P50", "P99",
		"MAX");
}

static void print_times(const struct output *output, const char *label, int width,
			const struct histogram *latency)
{
	const uint64_t times_ns[] = { latency->total_ns, histogram_percentile(latency, 50),
				      histogram_percentile(latency, 99), latency->max_ns };

	print_padded(output, label, -width);
	print_padded(output, format_count(latency->count).text, 10);
	for (size_t i = 0; i < COUNT_OF(times_ns); i++)
		print_padded(output, latency->count ? duration(output, times_ns[i]) : "-", 9);
}

static void print_count(const struct output *output, uint64_t count, const char *what)
{
	if (count)
		fprintf(output->file, ", %s %s%s", format_count(count).text, what, plural(count));
}

static void print_tally(const struct output *output, const struct table *tally)
{
	table_for_each(uint64_t, count, tally) {
		fprintf(output->file, ", %s ", format_count(*count).text);
		print_untrusted(output, table_key(count));
	}
}

static void print_details(const struct output *output, const struct net_endpoint *endpoint)
{
	const uint64_t *totals = endpoint->totals;

	fprintf(output->file, "    %s sent, %s received", format_size(totals[NET_BYTES_SENT]).text,
		format_size(totals[NET_BYTES_RECEIVED]).text);
	if (endpoint->has_queue)
		fprintf(output->file, ", accept queue up to %s of %s",
			format_count(endpoint->queue_max).text,
			format_count(endpoint->backlog).text);
	print_count(output, endpoint->drops, "dropped connection");
	print_count(output, totals[NET_CONNECTS], "connect");
	print_tally(output, &endpoint->failures);
	if (totals[NET_RTT_SAMPLES])
		fprintf(output->file, ", round trip %s",
			duration(output, endpoint_rtt_ns(endpoint)));
	print_count(output, totals[NET_RETRANSMITS], "retransmit");
	print_count(output, totals[NET_RESETS], "reset");
	if (totals[NET_ABANDONED])
		fprintf(output->file, ", %s closed with no answer",
			format_count(totals[NET_ABANDONED]).text);
	if (totals[NET_NAGLE_NS])
		fprintf(output->file, ", %s held back by Nagle's algorithm",
			duration(output, totals[NET_NAGLE_NS]));
	fputc('\n', output->file);
	if (endpoint_is_lower_bound(endpoint))
		fputs("    These times are a lower bound: its connections are multiplexed, pipelined or streamed.\n",
		      output->file);
}

static void print_rest(const struct output *output, size_t count, size_t shown)
{
	if (count > shown)
		fprintf(output->file, "%s more are in --format json.\n",
			format_count(count - shown).text);
}

static int width_of_labels(const endpoint_list *list, int width)
{
	for (size_t i = 0; i < MIN(list->count, MAX_ROWS); i++) {
		cleanup_free char *label = label_of(list->items[i]);

		width = MAX(width, MIN(text_width(label), MAX_LABEL_WIDTH));
	}
	return width;
}

static void print_endpoints(const struct output *output, const endpoint_list *list, int width,
			    const char *title, const char *noun)
{
	if (!list->count)
		return;
	print_heading(output, title, width, noun);
	fputs("   OPEN\n", output->file);
	for (size_t i = 0; i < MIN(list->count, MAX_ROWS); i++) {
		const struct net_endpoint *endpoint = list->items[i];
		cleanup_free char *label = label_of(endpoint);

		print_times(output, label, width, &endpoint->exchanges[EXCHANGE_ANSWERED]);
		print_padded(output, format_count(endpoint_open(endpoint)).text, 7);
		if (endpoint_oldest_ns(endpoint))
			fprintf(output->file, ", for up to %s",
				duration(output, endpoint_oldest_ns(endpoint)));
		fputc('\n', output->file);
		print_details(output, endpoint);
	}
	print_rest(output, list->count, MAX_ROWS);
}

static void print_names(const struct output *output, const struct net *net, int width)
{
	dns_name_list list = net_sorted_names(net);

	for (size_t i = 0; i < MIN(list.count, MAX_ROWS); i++)
		width = MAX(width, MIN((int)strlen(list.items[i]->name), MAX_LABEL_WIDTH));
	if (list.count) {
		print_heading(output, "DNS NAME", width, "REPLIES");
		fputs("   SERVER\n", output->file);
	}
	for (size_t i = 0; i < MIN(list.count, MAX_ROWS); i++) {
		const struct dns_name *name = list.items[i];
		cleanup_free char *label = text_as_printable(name->name, "");

		print_times(output, label, width, &name->latency);
		fputs("   ", output->file);
		print_untrusted(output, name->server);
		if (name->unanswered)
			fprintf(output->file, ", %s unanswered",
				format_count(name->unanswered).text);
		print_tally(output, &name->errors);
		fputc('\n', output->file);
	}
	print_rest(output, list.count, MAX_ROWS);
	array_free(&list);
}

static void print_slow(const struct output *output, const struct net *net)
{
	if (net->slow.count)
		fprintf(output->file, "\n%9s%9s  SLOW EXCHANGE\n", "TOOK", "ENDED AT");
	for (size_t i = 0; i < MIN(net->slow.count, MAX_LISTED_SLOW); i++) {
		const struct slow_exchange *slow = &net->slow.items[i];
		cleanup_free char *label = label_of(slow->endpoint);

		print_padded(output, duration(output, slow->duration_ns), 9);
		print_padded(output, duration(output, slow->end_ns), 9);
		fprintf(output->file, "  %s %s, in ",
			slow->endpoint->id.is_listener ? "request on" : "call to", label);
		print_untrusted(output, slow->thread.comm);
		fprintf(output->file, " (pid %u, %u inside)\n", slow->thread.pid,
			slow->thread.container_pid);
	}
	if (net->slow_count > MAX_LISTED_SLOW)
		fprintf(output->file, "%s more were slow.\n",
			format_count(net->slow_count - MAX_LISTED_SLOW).text);
}

static void print_histograms(const struct output *output, const endpoint_list *list,
			     const char *title)
{
	for (size_t i = 0; i < MIN(list->count, MAX_HISTOGRAMS); i++) {
		const struct histogram *latency = &list->items[i]->exchanges[EXCHANGE_ANSWERED];
		cleanup_free char *label = label_of(list->items[i]);

		if (latency->count) {
			fprintf(output->file, "\n%s %s\n", title, label);
			print_histogram(output, latency);
		}
	}
}

static uint64_t count_answered(const struct table *endpoints, uint64_t *total_ns)
{
	uint64_t count = 0;

	table_for_each(struct net_endpoint, endpoint, endpoints) {
		count += endpoint->exchanges[EXCHANGE_ANSWERED].count;
		*total_ns += endpoint->exchanges[EXCHANGE_ANSWERED].total_ns;
	}
	return count;
}

static void print_target(const struct output *output, const struct trace *trace,
			 const struct traced_target *target)
{
	const struct net *net = &target->net;
	endpoint_list listeners = net_sorted(&net->listeners), peers = net_sorted(&net->peers);
	int width = width_of_labels(&peers, width_of_labels(&listeners, strlen("LISTENER")));
	uint64_t total_ns = 0;

	if (listeners.count)
		print_target_title(output, trace, target,
				   count_answered(&net->listeners, &total_ns), "request");
	else
		print_target_title(output, trace, target, count_answered(&net->peers, &total_ns),
				   "call");
	if (net_is_empty(net))
		print_why_empty(output, trace, target, "connection");
	print_endpoints(output, &listeners, width, "LISTENER", "REQUESTS");
	print_endpoints(output, &peers, width, "PEER", "CALLS");
	print_names(output, net, width);
	print_slow(output, net);
	print_histograms(output, &listeners, "Requests on");
	print_histograms(output, &peers, "Calls to");
	print_advice(output, target);
	array_free(&listeners);
	array_free(&peers);
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	uint64_t requests_ns = 0, calls_ns = 0;
	uint64_t requests = count_answered(&target->net.listeners, &requests_ns);
	uint64_t calls = count_answered(&target->net.peers, &calls_ns);
	endpoint_list peers = net_sorted(&target->net.peers);
	char *top = peers.count ? endpoint_title(peers.items[0]) : NULL;

	(void)trace;
	array_free(&peers);
	return (struct compared){
		MAX(requests_ns, calls_ns),
		{ format_count(requests), format_duration(requests_ns, output->unicode),
		  format_count(calls), format_duration(calls_ns, output->unicode) },
		top
	};
}

void view_net_text(const struct trace *trace, const struct output *output)
{
	print_comparison(output, trace,
			 &(struct comparison){ { "REQUESTS", "TOTAL", "CALLS", "TOTAL" },
					       "MOST TIME IN",
					       summarize });
	trace_for_each_target(target, trace)
		print_target(output, trace, target);
	if (table_count(&trace->lost))
		fputc('\n', output->file);
	print_closing(output, trace);
}
