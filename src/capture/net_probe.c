/* The user-space half of bpf/net.bpf.c. */
#include <bpf/bpf.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/perf_buffer.h"
#include "capture/dns_queries.h"
#include "capture/histograms.h"
#include "capture/map_sizes.h"
#include "capture/net_addresses.h"
#include "kernel/call_events.h"
#include "kernel/checks.h"
#include "kernel/socket_hooks.h"
#include "scope/neighbours.h"

#define LEAST_SOCKETS 131072
#define SOCKETS_PER_TARGET 256
#define MAX_NAMED_CGROUPS 16384
#define SWEEP_NS NS_PER_SECOND
/* A search goes through every open file of the machine, and may take this share of the time. */
#define SEARCH_PERCENT 1

struct owner {
	char *container, *pod; /* or NULL */
};

struct described {
	struct known_endpoint known;
	char *address;
};

struct net_state {
	struct tracer *tracer;
	struct dns_queries queries;
	struct neighbours neighbours;
	struct table owners; /* by cgroup id */
	/* By id. The kernel uses ids again, so these last from one sweep to the next. */
	struct table endpoints;
	uint64_t swept_ns, next_search_ns;
	long send_event, receive_event; /* 0 unless trace events are used */
};

static int choose_hooks(struct loader *loader, struct error *err)
{
	struct socket_hooks hooks;

	if (!socket_hooks_find(&hooks, loader_kernel_types(loader)))
		return error_set(
			err, -ENOTSUP,
			"this kernel shows no sends and receives; that takes Linux 6.3 or later, or kprobes");
	if (!hooks.has_events && perf_needs_admin() && perf_try_open() == -EACCES)
		return error_set(
			err, -EACCES,
			"before Linux 6.3, sends and receives take kprobes, and with kernel.perf_event_paranoid at 3 those need CAP_SYS_ADMIN");
	loader_enable(loader, hooks.has_events ? "socket_event_" : "socket_kprobe_");
	if (hooks.has_sendpage)
		loader_enable(loader, "sendpage_");
	return 0;
}

static void prefer_trace_events(struct net_state *state)
{
	struct loader *loader = &state->tracer->loader;

	if (!bpf_program__autoload(loader->bpf->progs.socket_event_send) ||
	    !call_events_are_needed())
		return;
	state->send_event = trace_event_find("sock/sock_send_length");
	state->receive_event = state->send_event ? trace_event_find("sock/sock_recv_length") : 0;
	if (!state->receive_event)
		return;
	loader_enable(loader, "message_event_");
	bpf_program__set_autoload(loader->bpf->progs.socket_event_send, false);
	bpf_program__set_autoload(loader->bpf->progs.socket_event_receive, false);
}

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	struct net_state *state = context;
	const struct cgroup_layout *layout = &tracer->scope->layout;
	struct probes *bpf = tracer->loader.bpf;
	uint32_t size =
		map_size_for(tracer->options, tracer->scope, LEAST_SOCKETS, SOCKETS_PER_TARGET);

	(void)err;
	state->tracer = state->queries.tracer = tracer;
	state->neighbours.layout = layout;
	if (layout->mounts.count && layout->mounts.items->hierarchy == HIERARCHY_V2)
		state->neighbours.mount = layout->mounts.items;
	histograms_enable(tracer);
	prefer_trace_events(state);
	bpf_map__set_max_entries(bpf->maps.net_sockets, size);
	bpf_map__set_max_entries(bpf->maps.net_endpoints, MAX(size / 2, 1));
	if (tracer->loader.settings.follows_requests) {
		bpf_map__set_max_entries(bpf->maps.net_serving, MAX(size / 2, 1));
		bpf_map__set_max_entries(bpf->maps.net_chains, MAX(size / 8, 1));
	}
	return 0;
}

static int search(struct net_state *state, struct error *err)
{
	struct loader *loader = &state->tracer->loader;
	uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	int result = program_iterate(loader->bpf->progs.net_find_sockets, 1, NULL, NULL, err);

	state->next_search_ns =
		monotonic_ns() +
		(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * 100 / SEARCH_PERCENT;
	return result;
}

static int start(void *context, struct error *err)
{
	struct net_state *state = context;
	struct loader *loader = &state->tracer->loader;

	if (state->receive_event &&
	    (loader_attach_to_event(loader, loader->bpf->progs.message_event_send,
				    state->send_event, err) < 0 ||
	     loader_attach_to_event(loader, loader->bpf->progs.message_event_receive,
				    state->receive_event, err) < 0))
		return -EIO;
	state->swept_ns = monotonic_ns();
	if (search(state, err) < 0)
		return -EIO;
	state->tracer->loader.live->knows_listeners = true;
	return search(state, err);
}

static void forget_owners(struct net_state *state)
{
	table_for_each(struct owner, owner, &state->owners) {
		free(owner->container);
		free(owner->pod);
	}
	table_clear(&state->owners);
}

static struct owner owner_of(struct net_state *state, const struct known_endpoint *known)
{
	uint64_t id = known->cgroup_id;

	if (!id || known->endpoint.is_listener || !state->neighbours.mount)
		return (struct owner){};

	struct owner *owner = table_find(&state->owners, &id, sizeof(id));

	if (owner)
		return *owner;
	if (table_count(&state->owners) == MAX_NAMED_CGROUPS)
		forget_owners(state);
	owner = table_add(&state->owners, &id, sizeof(id), sizeof(*owner));

	cleanup_free char *path = neighbours_path(&state->neighbours, id);
	const struct container *container =
		path ? neighbours_container(&state->neighbours, path) : NULL;

	if (container)
		*owner = (struct owner){ must_copy_string(container->name),
					 must_copy_string(container->pod ?: "") };
	return *owner;
}

static void forget_endpoints(struct net_state *state)
{
	table_for_each(struct described, described, &state->endpoints)
		free(described->address);
	table_clear(&state->endpoints);
}

static bool is_chosen(const struct capture_options *options, uint16_t port)
{
	for (size_t i = 0; i < options->port_count; i++)
		if (options->ports[i] == port)
			return true;
	return !options->port_count;
}

/* NULL if it is not wanted, or not known any more. */
static const struct described *describe(struct net_state *state, uint32_t id)
{
	struct described *described = table_find(&state->endpoints, &id, sizeof(id));
	struct known_endpoint known;

	if (!described) {
		if (bpf_map_lookup_elem(bpf_map__fd(state->tracer->loader.bpf->maps.net_endpoints),
					&id, &known) < 0) {
			trace_loss(state->tracer, "endpoint_forgotten", 1);
			return NULL;
		}
		described = table_add(&state->endpoints, &id, sizeof(id), sizeof(*described));
		*described = (struct described){ known, endpoint_address_text(&known.endpoint) };
	}
	return is_chosen(state->tracer->options, described->known.endpoint.port) ? described : NULL;
}

static struct record_endpoint record_endpoint_of(const struct described *described)
{
	const struct endpoint *endpoint = &described->known.endpoint;

	return (struct record_endpoint){ endpoint->protocol, endpoint->is_listener,
					 endpoint->port };
}

/* What a record has besides its body. */
struct subject {
	const struct event *event;
	const struct thread_identity *thread;
	const struct described *described;
	const char *error;
};

static void put(struct net_state *state, const struct subject *subject, enum record_type type,
		const void *body, size_t size)
{
	struct tracer *tracer = state->tracer;
	const struct known_endpoint *known = &subject->described->known;
	struct owner owner = owner_of(state, known);
	bool may_have_host =
		known->endpoint.protocol != PROTOCOL_UNIX && !known->endpoint.is_listener;
	const char *strings[] = {
		[ENDPOINT_ADDRESS] = subject->described->address,
		[ENDPOINT_HOST] =
			may_have_host ? dns_queries_name(&state->queries, subject->thread->target,
							 known->endpoint.address)
				      : NULL,
		[ENDPOINT_CONTAINER] = owner.container,
		[ENDPOINT_POD] = owner.pod,
		[ENDPOINT_ERROR] = subject->error,
	};

	stream_put_strings(tracer->stream, extras_of(tracer, subject->thread), type,
			   trace_time(tracer, subject->event->time_ns), body, size, strings,
			   COUNT_OF(strings));
}

static void put_cell(struct net_state *state, const struct cell_event *event)
{
	struct subject subject = { &event->header, &event->thread,
				   describe(state, event->key.number),
				   event->key.error ? strerrorname_np(event->key.error) ?: "unknown"
						    : NULL };

	if (!subject.described)
		return;

	struct record_thread thread =
		record_thread_as_of(state->tracer, &event->thread, event->named_ns);
	struct exchanges_record exchanges = { thread,
					      record_endpoint_of(subject.described),
					      event->key.flags & CELL_NET_KIND_MASK,
					      event->key.band * BAND_BUCKETS,
					      subject.described->known.lowest_port,
					      subject.described->known.highest_port,
					      event->cell.total_ns,
					      event->cell.max_ns,
					      {} };
	struct net_totals_record totals = { thread, exchanges.endpoint,
					    .late_ns = event->cell.total_ns };

	memcpy(exchanges.counts, event->cell.counts, sizeof(exchanges.counts));
	memcpy(totals.totals, event->cell.counts, sizeof(totals.totals));
	if (exchanges.kind == CELL_NET_TOTALS)
		put(state, &subject, RECORD_NET_TOTALS, &totals, sizeof(totals));
	else
		put(state, &subject, RECORD_EXCHANGES, &exchanges, sizeof(exchanges));
}

static void put_listener(struct net_state *state, const struct listener_event *event)
{
	struct subject subject = { &event->header, &event->thread, describe(state, event->endpoint),
				   NULL };

	if (subject.described)
		put(state, &subject, RECORD_LISTENER,
		    &(struct listener_record){
			    record_thread_as_of(state->tracer, &event->thread, 0),
			    record_endpoint_of(subject.described), event->backlog, event->queue_max,
			    event->drops, event->queued },
		    sizeof(struct listener_record));
}

static void put_slow(struct net_state *state, const struct slow_exchange_event *event)
{
	struct subject subject = { &event->header, &event->thread, describe(state, event->endpoint),
				   NULL };

	if (subject.described)
		put(state, &subject, RECORD_SLOW_EXCHANGE,
		    &(struct slow_exchange_record){ record_thread_from(&event->thread),
						    record_endpoint_of(subject.described), 0,
						    event->duration_ns },
		    sizeof(struct slow_exchange_record));
}

static void handle(void *context, const struct event *event)
{
	struct net_state *state = context;

	if (is_cell_of(event, CELL_OF_NET))
		put_cell(state, (const void *)event);
	else if (event->type == EVENT_LISTENER)
		put_listener(state, (const void *)event);
	else if (event->type == EVENT_SLOW_EXCHANGE)
		put_slow(state, (const void *)event);
	else if (event->type == EVENT_DNS && is_chosen(state->tracer->options, DNS_PORT))
		dns_queries_handle(&state->queries, (const void *)event);
}

static int sweep(struct net_state *state, bool is_interval_end, struct error *err)
{
	struct loader *loader = &state->tracer->loader;

	state->swept_ns = monotonic_ns();
	forget_endpoints(state);
	loader->live->is_interval_end = is_interval_end;
	return program_run(loader->bpf->progs.net_sweep, err);
}

static int keep_up(void *context, struct error *err)
{
	struct net_state *state = context;

	if (monotonic_ns() - state->swept_ns < SWEEP_NS)
		return 0;
	dns_queries_expire(&state->queries, false);
	return (monotonic_ns() >= state->next_search_ns ? search(state, err) : 0)
		       ?: sweep(state, false, err);
}

static int list_open(void *context, bool is_last, struct error *err)
{
	struct net_state *state = context;

	return (is_last || monotonic_ns() >= state->next_search_ns ? search(state, err) : 0)
		       ?: sweep(state, true, err);
}

static void summarize(void *context, bool is_last)
{
	dns_queries_expire(&((struct net_state *)context)->queries, is_last);
}

static void release(void *context)
{
	struct net_state *state = context;

	dns_queries_release(&state->queries);
	forget_endpoints(state);
	forget_owners(state);
	neighbours_release(&state->neighbours);
}

const struct probe net_probe = {
	.prefix = "net_",
	.state_size = sizeof(struct net_state),
	.choose_hooks = choose_hooks,
	.configure = configure,
	.start = start,
	.handle = handle,
	.poll = keep_up,
	.pause = list_open,
	.summarize = summarize,
	.release = release,
};
