#include "diff/measures.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "diagnosis/thread_time.h"
#include "diagnosis/wait_site.h"

/* One target in one slice. */
struct taking {
	const struct side *side;
	const struct trace *trace;
	const struct traced_target *target;
	struct measured *measured;
	size_t slice;
};

double series_total(const struct series *series)
{
	double total = 0;

	for (size_t i = 0; i < MAX_DIFF_SLICES; i++)
		total += series->slices[i];
	return total;
}

static struct measure *measure_named(struct measured *measured, enum measure_kind kind,
				     const char *name, enum standing standing)
{
	cleanup_free char *key = must_format("%c%s", 'a' + kind, name);
	struct measure *measure =
		table_find_or_add(&measured->measures, key, strlen(key), sizeof(*measure));

	measure->standing = measure->name ? MIN(measure->standing, standing) : standing;
	measure->kind = kind;
	measure->name = (const char *)table_key(measure) + 1;
	return measure;
}

static struct measure *add(const struct taking *taking, enum measure_kind kind, const char *name,
			   enum standing standing, double amount, double events)
{
	struct measure *measure = measure_named(taking->measured, kind, name, standing);

	measure->amounts.slices[taking->slice] += amount;
	measure->events.slices[taking->slice] += events;
	measure->amount_behind += standing == STANDS_BEHIND ? amount : 0;
	return measure;
}

/* Offsets change with each build, so code with no name goes by its file. */
static char *name_of_leaf(const struct code *code, const struct stack_count *stack)
{
	const struct frame *frame =
		stack->depth ? code_frame(code, stack->frames[stack_leaf(code, stack)]) : NULL;
	const struct code_source *file = frame ? code_file_of(code, frame) : NULL;

	if (frame && frame->name)
		return must_copy_string(frame->name);
	if (file && *file->path == '[')
		return must_copy_string(file->path);
	return must_format("[%s]", file ? basename(file->path) : "unknown");
}

static void take_functions(const struct taking *taking)
{
	const struct trace *trace = taking->trace;

	table_for_each(struct stack_count, stack, &taking->target->profile.stacks) {
		cleanup_free char *name = name_of_leaf(&trace->code, stack);

		add(taking, MEASURE_FUNCTION, name, STANDS_ALONE,
		    scaled(stack->count, NS_PER_SECOND, trace->start.sample_hz), stack->count);
	}
}

static enum standing standing_of_wait(const struct taking *taking, const struct stack_count *stack)
{
	const struct code *code = &taking->trace->code;

	if (!taking->side->has_why)
		return is_event_loop(code, stack) || waits_for_clients(code, stack) ? STANDS_IDLE
										    : STANDS_ALONE;

	enum part part = thread_time_part_of(code, stack);

	if (part >= PART_IDLE)
		return STANDS_IDLE;
	return part == PART_NETWORK && taking->side->kinds & 1U << MEASURE_PEER ? STANDS_BEHIND
										: STANDS_ALONE;
}

static void take_waits(const struct taking *taking)
{
	const struct code *code = &taking->trace->code;

	table_for_each(struct stack_count, stack, &taking->target->waits.stacks) {
		const char *site = wait_site_name(code, stack);
		enum standing standing = standing_of_wait(taking, stack);

		/* Beside the other kinds they would only hide a wait in the same function that
		 * matters. */
		if (standing != STANDS_IDLE || taking->side->kinds == 1U << MEASURE_WAIT)
			add(taking, MEASURE_WAIT, site ?: "[unknown]", standing, stack->count,
			    stack->ended);
	}
}

static void take_peers(const struct taking *taking)
{
	const struct trace *trace = taking->trace;

	table_for_each(struct net_endpoint, peer, &taking->target->net.peers) {
		const struct histogram *answered = &peer->exchanges[EXCHANGE_ANSWERED];
		/* Addresses change with a deploy. */
		cleanup_free char *name =
			endpoint_name(peer) && peer->id.port
				? must_format("%s:%u", endpoint_name(peer), peer->id.port)
				: endpoint_text(peer);
		/* A peer that has stopped answering has not become quick. */
		uint64_t open_ns =
			trace->is_last_interval
				? histogram_total_up_to(&peer->exchanges[EXCHANGE_OPEN],
							series_total(&taking->measured->seconds) *
								NS_PER_SECOND)
				: 0;

		add(taking, MEASURE_PEER, name, STANDS_ALONE,
		    answered->total_ns + peer->totals[NET_CONNECT_NS] +
			    peer->totals[NET_ABANDONED_NS],
		    answered->count);
		for (size_t slice = 0; open_ns && slice <= taking->slice; slice++)
			measure_named(taking->measured, MEASURE_PEER, name, STANDS_ALONE)
				->amounts.slices[slice] += (double)open_ns / (taking->slice + 1);
	}
}

static void take_listeners(const struct taking *taking)
{
	table_for_each(struct net_endpoint, listener, &taking->target->net.listeners) {
		const struct histogram *answered = &listener->exchanges[EXCHANGE_ANSWERED];
		cleanup_free char *name = listener->id.port ? must_format(":%u", listener->id.port)
							    : endpoint_text(listener);

		add(taking, MEASURE_LISTENER, name, STANDS_BEHIND, answered->total_ns,
		    answered->count);
	}
}

static void take_queues(const struct taking *taking)
{
	const struct runq *runq = &taking->target->runq;

	add(taking, MEASURE_QUEUE, "runqueue", STANDS_ALONE, runq_waiting_ns(runq),
	    runq->wait.count);
	add(taking, MEASURE_QUEUE, "throttled", STANDS_ALONE, runq->total_ns[TIME_THROTTLED],
	    runq->throttled.count);
}

static bool waits_for_work(const char *call)
{
	static const char *const parts[] = { "epoll_",	     "poll",  "select",
					     "accept",	     "pause", "sigsuspend",
					     "sigtimedwait", "wait4", "waitid" };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(call, parts[i]))
			return strcmp(call, "epoll_ctl") != 0;
	return false;
}

/* `why` has the same time by function and by wait, and knows which waits are idle. */
static void take_calls(const struct taking *taking)
{
	bool has_waits = taking->side->has_why && taking->side->kinds & 1U << MEASURE_WAIT;

	table_for_each(struct syscall_summary, call, &taking->target->syscalls.by_name) {
		bool may_be_idle = strstr(call->name, "sleep") || strstr(call->name, "futex");

		add(taking, MEASURE_CALL, call->name,
		    waits_for_work(call->name) || (has_waits && may_be_idle) ? STANDS_IDLE
		    : has_waits						     ? STANDS_BEHIND
									     : STANDS_ALONE,
		    call->latency.total_ns, call->latency.count);
	}
}

static void take_disks(const struct taking *taking)
{
	table_for_each(struct block_summary, io, &taking->target->block.summaries) {
		cleanup_free char *name = must_format("%s %s", io->device, block_op_names[io->op]);

		add(taking, MEASURE_DISK, name,
		    taking->side->kinds & 1U << MEASURE_WAIT ? STANDS_BEHIND : STANDS_ALONE,
		    io->latency.total_ns, io->latency.count);
	}
}

static void take_counters(const struct taking *taking)
{
	const counter_list *counters = &taking->trace->counters;

	array_for_each(counter, counters) {
		struct estimate estimate =
			counts_estimate(counters, &taking->target->counts, counter);

		if (estimate.is_known)
			add(taking, MEASURE_COUNTER, counter->name,
			    taking->side->kinds == 1U << MEASURE_COUNTER ? STANDS_ALONE
									 : STANDS_BEHIND,
			    estimate.value, estimate.value)
				->is_count = !counter->is_time;
	}
}

void side_add(struct side *side, const struct trace *trace)
{
	static void (*const takers[MEASURE_KIND_COUNT])(const struct taking *) = {
		[MEASURE_FUNCTION] = take_functions, [MEASURE_PEER] = take_peers,
		[MEASURE_WAIT] = take_waits,	     [MEASURE_QUEUE] = take_queues,
		[MEASURE_CALL] = take_calls,	     [MEASURE_DISK] = take_disks,
		[MEASURE_LISTENER] = take_listeners, [MEASURE_COUNTER] = take_counters,
	};

	side->slice_count = MIN(side->slice_count + 1, MAX_DIFF_SLICES);
	trace_for_each_target(target, trace) {
		if (!target_was_there(target))
			continue;

		cleanup_free char *key = target_key(target);
		struct measured *measured =
			table_find_or_add(&side->targets, key, strlen(key), sizeof(*measured));
		struct taking taking = { side, trace, target, measured, side->slice_count - 1 };
		uint64_t slice_ns = trace->to_ns - trace->from_ns;

		target_copy_identity(&measured->identity, target);
		/* One that was gone before it was seen has no time of its own. */
		measured->seconds.slices[taking.slice] +=
			(double)MIN(target->alive_ns ?: slice_ns, slice_ns) / NS_PER_SECOND;
		table_for_each(struct net_endpoint, listener, &target->net.listeners) {
			measured->requests.slices[taking.slice] +=
				listener->exchanges[EXCHANGE_ANSWERED].count;
			measured->requests_ns.slices[taking.slice] +=
				listener->exchanges[EXCHANGE_ANSWERED].total_ns;
		}
		for (int kind = 0; kind < MEASURE_KIND_COUNT; kind++)
			if (side->kinds & 1U << kind)
				takers[kind](&taking);
	}
}

static void add_series(struct series *sum, const struct series *added)
{
	for (size_t i = 0; i < MAX_DIFF_SLICES; i++)
		sum->slices[i] += added->slices[i];
}

void measured_merge(struct measured *sum, const struct measured *added)
{
	target_copy_identity(&sum->identity, &added->identity);
	for (size_t i = 0; i < MAX_DIFF_SLICES; i++)
		sum->seconds.slices[i] = MAX(sum->seconds.slices[i], added->seconds.slices[i]);
	add_series(&sum->requests, &added->requests);
	add_series(&sum->requests_ns, &added->requests_ns);
	table_for_each(struct measure, measure, &added->measures) {
		struct measure *to =
			measure_named(sum, measure->kind, measure->name, measure->standing);

		to->is_count = measure->is_count;
		to->amount_behind += measure->amount_behind;
		add_series(&to->amounts, &measure->amounts);
		add_series(&to->events, &measure->events);
	}
}

void measured_release(struct measured *measured)
{
	target_release_all(&measured->identity);
	table_clear(&measured->measures);
}

void side_release(struct side *side)
{
	table_for_each(struct measured, measured, &side->targets)
		measured_release(measured);
	table_clear(&side->targets);
}
