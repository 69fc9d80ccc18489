#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/server_request.h"
#include "cli/options.h"
#include "cli/presenter.h"
#include "cli/run_trace.h"
#include "export/exporter.h"
#include "export/why_metrics.h"

#define DEFAULT_UPDATE_NS (2 * NS_PER_SECOND)
/* The rules need longer to tell a fault from a bad moment. */
#define DEFAULT_WHY_UPDATE_NS (10 * NS_PER_SECOND)
#define DEFAULT_LINGER_NS (60 * NS_PER_SECOND)
#define DEFAULT_MAX_CALLS 20
#define DEFAULT_MAX_ENDPOINTS 10
#define DEFAULT_MAX_TARGETS 1000

static const struct command *const exported_by_default[] = { &syscall_latency_command,
							     &runq_latency_command,
							     &block_latency_command };

struct export_run {
	struct presenter presenter; /* first, so that its hooks find the rest */
	struct exporter exporter;
};

static void release(struct export_run *run)
{
	exporter_release(&run->exporter);
	presenter_release(&run->presenter);
}

/* The stream has started, so SIGCHLD is blocked, and threads can be made. */
static void start_serving(struct presenter *presenter)
{
	struct http_server *server = &((struct export_run *)presenter)->exporter.server;

	if (http_start(server, presenter->sink.err) < 0)
		sink_fail(&presenter->sink);
	else
		fprintf(stderr, "Listening on http://%s/metrics\n%s", server->listener.name,
			server->listener.takes_both ? "That port takes IPv6 too.\n" : "");
}

/* In one piece, since it comes from any thread. */
static void print_log_line(const char *line)
{
	cleanup_free char *printable = text_as_printable(line, "");

	dprintf(STDERR_FILENO, "ctbpf: %s\n", printable);
}

static void add_interval(struct presenter *presenter)
{
	exporter_add_interval(&((struct export_run *)presenter)->exporter, &presenter->trace);
}

static int choose(struct invocation *invocation, struct error *err)
{
	struct selection *selection = &invocation->selection;
	uint32_t probes = net_latency_command.probes, chosen = 0;
	bool has_why = false;

	for (size_t i = 0; i < COUNT_OF(exported_by_default); i++) {
		probes |= exported_by_default[i]->probes;
		if (!options_has(invocation, "with"))
			*array_add(&invocation->chosen) = exported_by_default[i];
	}
	if (options_choose_probes(invocation, NULL, err) < 0)
		return STATUS_USAGE;
	array_for_each(command, &invocation->chosen) {
		has_why |= *command == &why_command;
		chosen |= *command == &why_command ? 0 : (*command)->probes;
	}
	if (chosen & ~probes)
		return error_set(
			err, STATUS_USAGE,
			"export has metrics only of syscall-latency, runq-latency, block-latency, net-latency and why; for profiles, add --pprof");
	if (invocation->has_grouping || invocation->capture.slower_than_ns ||
	    invocation->capture.errors_only)
		return error_set(
			err, STATUS_USAGE,
			"export takes no --by, --errors or --slower-than: each metric has one meaning, for whole containers");
	options_default_to_all(invocation, invocation_socket(invocation));
	if (!options_has(invocation, "max-targets"))
		selection->max_targets = DEFAULT_MAX_TARGETS;
	invocation->capture.skips_neighbours = !has_why;
	invocation->interval_ns = invocation->interval_ns
					  ?: has_why ? DEFAULT_WHY_UPDATE_NS
						     : DEFAULT_UPDATE_NS;
	return STATUS_OK;
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(release) struct export_run run;

	presenter_init(&run.presenter, invocation, err);
	exporter_init(&run.exporter, print_log_line);
	run.presenter.on_start = start_serving;
	run.presenter.on_interval = add_interval;
	if (choose(invocation, err))
		return STATUS_USAGE;
	if (!listener_parse(&run.exporter.server.listener, invocation->listen ?: DEFAULT_LISTEN))
		return error_set(
			err, STATUS_USAGE,
			"bad --listen '%s': expected 127.0.0.1:9817, [::1]:9817, or :9817 for every address",
			invocation->listen);
	run.exporter.serves_profiles = invocation->serves_profiles;
	run.exporter.socket_path = invocation->socket_path;
	run.exporter.metrics = (struct metrics){
		.max_calls = invocation->max_calls
				     ?: invocation->capture.choose_calls ? MAX_CHOSEN_CALL
									 : DEFAULT_MAX_CALLS,
		.max_endpoints = invocation->max_endpoints ?: DEFAULT_MAX_ENDPOINTS,
		.max_targets = invocation->selection.max_targets,
		.linger_ns = invocation->linger_ns ?: DEFAULT_LINGER_NS,
		.admits_every_call = invocation->capture.choose_calls,
		.has_queues = invocation->capture.probes & PROBE_BIT(PROBE_RUNQ),
		.has_io = invocation->capture.probes & PROBE_BIT(PROBE_BLOCK),
		.has_net = invocation->capture.probes & PROBE_BIT(PROBE_NET),
		.add_why = invocation->capture.accounts_for_all_time ? why_metrics_add : NULL,
	};
	return http_listen(&run.exporter.server, err) < 0
		       ? STATUS_FAILURE
		       : run_trace_into(invocation, &run.presenter.sink);
}

const struct command export_command = {
	.name = "export",
	.summary = "Feed Prometheus. Traces every container unless told otherwise.",
	.example = "--listen :9817 --with runq-latency,block-latency",
	.option_groups = OPTIONS_EXPORT | OPTIONS_SYSCALL | OPTIONS_BLOCK | OPTIONS_SUMS |
			 OPTIONS_SCOPE | OPTIONS_TRACE,
	.run = run,
};
