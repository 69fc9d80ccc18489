#include "view/prometheus.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "view/findings.h"
#include "view/text.h"

#define NET_FIELD(name) offsetof(struct net_metric, name)

/* One metric, while its series are being printed. */
struct family {
	FILE *file;
	const char *name;
	const char *labels; /* of the current target */
	size_t field_at;
};

typedef void series_printer(const struct family *family, const struct target_metrics *target);

/* Returns `earlier` and one more label, for the caller to free. */
static char *with_label(const char *earlier, const char *name, const char *value)
{
	cleanup_free char *text = text_as_printable(value, "");
	cleanup_free char *escaped = must(calloc(2, strlen(text) + 1));
	char *end = escaped;

	for (const char *at = text; *at; *end++ = *at++)
		if (*at == '\\' || *at == '"')
			*end++ = '\\';
	return must_format("%s%s%s=\"%s\"", earlier, *earlier ? "," : "", name, escaped);
}

static char *labels_of(const struct target_metrics *target)
{
	const char *id = target->strings[TARGET_ID];
	cleanup_free char *short_id = must(
		strndup(id, strspn(id, "0123456789abcdef") == 64 ? SHORT_ID_LENGTH : SIZE_MAX));
	cleanup_free char *pod = must_copy_string(target->strings[TARGET_POD]);
	char *name = strchr(pod, '/');

	if (name)
		*name++ = '\0';

	cleanup_free char *first = with_label("", "namespace", name ? pod : "");
	cleanup_free char *second = with_label(first, "pod", name ?: pod);
	cleanup_free char *third = with_label(second, "container", target->strings[TARGET_NAME]);

	return with_label(third, "id", short_id);
}

static void print_number(const struct family *family, const char *labels, uint64_t number)
{
	fprintf(family->file, "%s{%s} %" PRIu64 "\n", family->name, labels, number);
}

static void print_histogram_series(const struct family *family, const char *labels,
				   const struct metric_histogram *histogram)
{
	for (int i = 0; i < METRIC_BUCKETS; i++)
		fprintf(family->file, "%s_bucket{%s,le=\"%.11g\"} %" PRIu64 "\n", family->name,
			labels, (double)metric_limit_ns(i) / NS_PER_SECOND, histogram->below[i]);
	fprintf(family->file, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", family->name, labels,
		histogram->count);
	fprintf(family->file, "%s_sum{%s} %" PRIu64 ".%09" PRIu64 "\n", family->name, labels,
		histogram->total_ns / NS_PER_SECOND, histogram->total_ns % NS_PER_SECOND);
	fprintf(family->file, "%s_count{%s} %" PRIu64 "\n", family->name, labels, histogram->count);
}

/* Each kind of metric starts with its histogram, and its other fields are counters. */
static void print_field(const struct family *family, const char *labels, const void *metric)
{
	if (family->field_at)
		print_number(family, labels,
			     *(const uint64_t *)((const char *)metric + family->field_at));
	else
		print_histogram_series(family, labels, metric);
}

static void print_info(const struct family *family, const struct target_metrics *target)
{
	cleanup_free char *first =
		with_label(family->labels, "image", target->strings[TARGET_IMAGE]);
	cleanup_free char *labels = with_label(first, "runtime", target->strings[TARGET_RUNTIME]);

	print_number(family, labels, 1);
}

static void print_calls(const struct family *family, const struct target_metrics *target)
{
	table_for_each(struct call_metric, call, &target->calls) {
		cleanup_free char *labels = with_label(family->labels, "syscall", table_key(call));

		print_field(family, labels, call);
	}
}

static void print_queued(const struct family *family, const struct target_metrics *target)
{
	print_histogram_series(family, family->labels, &target->queued);
}

static void print_throttled(const struct family *family, const struct target_metrics *target)
{
	print_histogram_series(family, family->labels, &target->throttled);
}

static void print_io(const struct family *family, const struct target_metrics *target)
{
	table_for_each(struct device_metric, device, &target->devices) {
		for (int op = 0; op < BLOCK_OP_COUNT; op++) {
			cleanup_free char *first =
				with_label(family->labels, "device", table_key(device));
			cleanup_free char *labels = with_label(first, "op", block_op_names[op]);

			if (device->ops[op].latency.count || device->ops[op].bytes)
				print_field(family, labels, &device->ops[op]);
		}
	}
}

static void print_writeback(const struct family *family, const struct target_metrics *target)
{
	print_number(family, family->labels, !target->lacks_writeback);
}

static void print_parts(const struct family *family, const uint64_t *parts_ns, int count)
{
	for (int part = 0; part < count; part++)
		fprintf(family->file, "%s{%s,part=\"%s\"} %" PRIu64 ".%09" PRIu64 "\n",
			family->name, family->labels, part_names[part],
			parts_ns[part] / NS_PER_SECOND, parts_ns[part] % NS_PER_SECOND);
}

static void print_thread_parts(const struct family *family, const struct target_metrics *target)
{
	print_parts(family, target->why.threads_ns, PART_COUNT);
}

static void print_request_parts(const struct family *family, const struct target_metrics *target)
{
	if (table_count(&target->net.listeners))
		print_parts(family, target->why.requests_ns, PART_IDLE);
}

static void print_findings(const struct family *family, const struct target_metrics *target)
{
	for (int i = 0; i < MAX_WHY_FINDINGS && target->why.findings[i].rule; i++)
		fprintf(family->file, "%s{%s,rule=\"%s\",cause=\"%s\"} 1\n", family->name,
			family->labels, target->why.findings[i].rule,
			target->why.findings[i].cause);
}

static void print_net_field(const struct family *family, const char *labels,
			    const struct net_metric *metric)
{
	switch (family->field_at) {
	case NET_FIELD(oldest_ns):
		fprintf(family->file, "%s{%s} %.9f\n", family->name, labels,
			(double)metric->oldest_ns / NS_PER_SECOND);
		break;
	case NET_FIELD(errors):
		table_for_each(uint64_t, count, &metric->errors) {
			cleanup_free char *all = with_label(labels, "error", table_key(count));

			print_number(family, all, *count);
		}
		break;
	case NET_FIELD(peer_name):
		if (metric->peer_name) {
			cleanup_free char *all = with_label(labels, "peer_name", metric->peer_name);

			print_number(family, all, 1);
		}
		break;
	default:
		print_field(family, labels, metric);
	}
}

static void print_net(const struct family *family, const struct table *table,
		      const char *first_name, const char *second_name)
{
	table_for_each(struct net_metric, metric, table) {
		cleanup_free char *first =
			with_label(family->labels, first_name, table_key(metric));
		cleanup_free char *labels =
			with_label(first, second_name, net_metric_second_label(metric));

		print_net_field(family, labels, metric);
	}
}

static void print_listeners(const struct family *family, const struct target_metrics *target)
{
	print_net(family, &target->net.listeners, "listener", "protocol");
}

static void print_peers(const struct family *family, const struct target_metrics *target)
{
	print_net(family, &target->net.peers, "peer", "protocol");
}

static void print_names(const struct family *family, const struct target_metrics *target)
{
	print_net(family, &target->net.names, "query", "server");
}

static void print_heading(FILE *file, const char *name, const char *type, const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_own(const struct metrics *metrics, FILE *file)
{
	print_heading(file, "ctbpf_build_info", "gauge", "The version of the exporter.");
	fputs("ctbpf_build_info{version=\"" VERSION "\"} 1\n", file);
	print_heading(file, "ctbpf_last_update_timestamp_seconds", "gauge",
		      "The time up to which the sums go.");
	fprintf(file, "ctbpf_last_update_timestamp_seconds %.3f\n",
		(double)metrics->updated_realtime_ns / NS_PER_SECOND);
	print_heading(file, "ctbpf_lost_total", "counter", "What was not counted, by cause.");
	/* From zero, or rate() would miss the first loss. */
	for (const struct loss_cause *cause = loss_causes; cause->name; cause++) {
		const uint64_t *count =
			table_find(&metrics->lost, cause->name, strlen(cause->name));

		fprintf(file, "ctbpf_lost_total{cause=\"%s\"} %" PRIu64 "\n", cause->name,
			count ? *count : 0);
	}
}

bool view_prometheus_next(const struct metrics *metrics, struct prometheus_cursor *cursor,
			  FILE *file)
{
	const struct {
		const char *name, *type, *help;
		series_printer *print;
		size_t field_at;
		bool is_present;
	} families[] = {
		{ "ctbpf_container_info", "gauge", "A container that is traced, or has just ended.",
		  print_info, 0, true },
		{ "ctbpf_syscall_duration_seconds", "histogram",
		  "System calls, from entry to return.", print_calls, 0, true },
		{ "ctbpf_syscall_errors_total", "counter", "System calls that failed.", print_calls,
		  offsetof(struct call_metric, errors), true },
		{ "ctbpf_runqueue_wait_seconds", "histogram",
		  "Waits for a CPU, without throttled time.", print_queued, 0,
		  metrics->has_queues },
		{ "ctbpf_throttled_seconds", "histogram",
		  "Stretches in which a CPU limit held a thread back.", print_throttled, 0,
		  metrics->has_queues },
		{ "ctbpf_block_duration_seconds", "histogram",
		  "Block requests, from issue to completion.", print_io, 0, true },
		{ "ctbpf_block_bytes_total", "counter", "Bytes of block requests.", print_io,
		  offsetof(struct io_metric, bytes), true },
		{ "ctbpf_block_errors_total", "counter", "Block requests that failed.", print_io,
		  offsetof(struct io_metric, errors), true },
		{ "ctbpf_block_throttled_total", "counter",
		  "Block requests that an I/O limit held back.", print_io,
		  offsetof(struct io_metric, throttled), true },
		{ "ctbpf_block_writeback_included", "gauge",
		  "0 if the kernel does not tell which writeback is this container's.",
		  print_writeback, 0, metrics->has_io },
		{ "ctbpf_listener_request_duration_seconds", "histogram",
		  "Requests, until the first byte of the answer.", print_listeners,
		  NET_FIELD(latency), metrics->has_net },
		{ "ctbpf_listener_open_requests", "gauge", "Requests that have no answer yet.",
		  print_listeners, NET_FIELD(open), metrics->has_net },
		{ "ctbpf_listener_oldest_open_seconds", "gauge",
		  "The age of the oldest open request.", print_listeners, NET_FIELD(oldest_ns),
		  metrics->has_net },
		{ "ctbpf_listener_abandoned_total", "counter",
		  "Requests whose connection was closed with no answer.", print_listeners,
		  NET_FIELD(unanswered), metrics->has_net },
		{ "ctbpf_listener_out_of_turn_total", "counter",
		  "Requests whose measured time may be too short.", print_listeners,
		  NET_FIELD(out_of_turn), metrics->has_net },
		{ "ctbpf_listener_sent_bytes_total", "counter", "Bytes that the container sent.",
		  print_listeners, NET_FIELD(bytes_sent), metrics->has_net },
		{ "ctbpf_listener_received_bytes_total", "counter",
		  "Bytes that the container received.", print_listeners, NET_FIELD(bytes_received),
		  metrics->has_net },
		{ "ctbpf_listener_retransmits_total", "counter",
		  "TCP retransmits by the container.", print_listeners, NET_FIELD(retransmits),
		  metrics->has_net },
		{ "ctbpf_listener_resets_total", "counter",
		  "TCP resets that the container received.", print_listeners, NET_FIELD(resets),
		  metrics->has_net },
		{ "ctbpf_listener_drops_total", "counter",
		  "Packets that the listener dropped, as when its queue is full.", print_listeners,
		  NET_FIELD(drops), metrics->has_net },
		{ "ctbpf_peer_call_duration_seconds", "histogram",
		  "Calls, until the first byte of the answer.", print_peers, NET_FIELD(latency),
		  metrics->has_net },
		{ "ctbpf_peer_open_calls", "gauge", "Calls that have no answer yet.", print_peers,
		  NET_FIELD(open), metrics->has_net },
		{ "ctbpf_peer_oldest_open_seconds", "gauge", "The age of the oldest open call.",
		  print_peers, NET_FIELD(oldest_ns), metrics->has_net },
		{ "ctbpf_peer_abandoned_total", "counter",
		  "Calls whose connection was closed with no answer.", print_peers,
		  NET_FIELD(unanswered), metrics->has_net },
		{ "ctbpf_peer_out_of_turn_total", "counter",
		  "Calls whose measured time may be too short.", print_peers,
		  NET_FIELD(out_of_turn), metrics->has_net },
		{ "ctbpf_peer_sent_bytes_total", "counter", "Bytes that the container sent.",
		  print_peers, NET_FIELD(bytes_sent), metrics->has_net },
		{ "ctbpf_peer_received_bytes_total", "counter",
		  "Bytes that the container received.", print_peers, NET_FIELD(bytes_received),
		  metrics->has_net },
		{ "ctbpf_peer_retransmits_total", "counter", "TCP retransmits by the container.",
		  print_peers, NET_FIELD(retransmits), metrics->has_net },
		{ "ctbpf_peer_resets_total", "counter", "TCP resets that the container received.",
		  print_peers, NET_FIELD(resets), metrics->has_net },
		{ "ctbpf_peer_connects_total", "counter", "Connects that succeeded.", print_peers,
		  NET_FIELD(connects), metrics->has_net },
		{ "ctbpf_peer_connect_failures_total", "counter", "Connects that failed, by errno.",
		  print_peers, NET_FIELD(errors), metrics->has_net },
		{ "ctbpf_peer_info", "gauge", "The container or the DNS name of a peer.",
		  print_peers, NET_FIELD(peer_name), metrics->has_net },
		{ "ctbpf_dns_duration_seconds", "histogram", "DNS queries that were answered.",
		  print_names, NET_FIELD(latency), metrics->has_net },
		{ "ctbpf_dns_unanswered_total", "counter", "DNS queries that got no answer.",
		  print_names, NET_FIELD(unanswered), metrics->has_net },
		{ "ctbpf_dns_errors_total", "counter", "DNS answers that were errors.", print_names,
		  NET_FIELD(errors), metrics->has_net },
		{ "ctbpf_why_thread_seconds_total", "counter",
		  "The time of all threads, by what they did or waited for.", print_thread_parts, 0,
		  metrics->add_why },
		{ "ctbpf_why_request_seconds_total", "counter",
		  "The time of all requests, by what they waited for.", print_request_parts, 0,
		  metrics->add_why },
		{ "ctbpf_why_finding", "gauge",
		  "1 for each rule of why that held in the last interval.", print_findings, 0,
		  metrics->add_why },
	};

	while (cursor->family < COUNT_OF(families) && !families[cursor->family].is_present)
		cursor->family++;
	if (cursor->family > COUNT_OF(families))
		return false;
	if (cursor->family == COUNT_OF(families)) {
		print_own(metrics, file);
		cursor->family++;
		return true;
	}

	typeof(*families) *family = &families[cursor->family];

	if (!cursor->target)
		print_heading(file, family->name, family->type, family->help);
	cursor->target =
		cursor->target ? table_next(cursor->target) : table_first(&metrics->targets);
	if (!cursor->target) {
		cursor->family++;
		return true;
	}

	cleanup_free char *labels = labels_of(cursor->target);

	family->print(&(struct family){ file, family->name, labels, family->field_at },
		      cursor->target);
	return true;
}
