#include "base/cleanup.h"
#include "view/findings.h"
#include "view/next_command.h"
#include "view/wakers.h"

static json_t *json_stack(struct json_frames *frames, const struct stack_count *stack)
{
	json_t *object = stack && stack->depth ? json_object() : json_null();

	if (json_is_object(object))
		json_add_stack(object, frames, stack);
	return object;
}

static json_t *json_holders(struct json_frames *frames, const struct holder_chain *chain)
{
	json_t *array = json_array();

	for (const struct holder *holder = chain->holders; holder < chain->holders + chain->length;
	     holder++) {
		json_t *object = json_append_object(array);

		json_add(object, "comm", json_text(party_comm(&holder->party)));
		json_add_party(object, &holder->party);
		json_add(object, "pid",
			 holder->party.pid ? json_integer(holder->party.pid) : json_null());
		json_add(object, "tid",
			 holder->party.tid ? json_integer(holder->party.tid) : json_null());
		json_add(object, "released_in", json_stack(frames, holder->release));
		json_add(object, "waits_in", json_stack(frames, holder->wait));
		json_add(object, "peer", holder->peer ? json_address(holder->peer) : json_null());
	}
	return array;
}

static void add_evidence(json_t *object, struct json_frames *frames, const struct finding *finding)
{
	if (finding->stack)
		json_add_stack(json_add(object, "stack", json_object()), frames, finding->stack);
	if (finding->chain.length)
		json_add(object, "holders", json_holders(frames, &finding->chain));
	if (finding->neighbour.name)
		json_add(object, "neighbour", json_text(finding->neighbour.name));
	if (finding->device)
		json_add(object, "device", json_text(finding->device->device));
	if (finding->endpoint) {
		json_t *endpoint =
			json_add(object, finding->endpoint->id.is_listener ? "listener" : "peer",
				 json_address(finding->endpoint));

		if (!finding->endpoint->id.is_listener)
			json_add(endpoint, "name", json_text(endpoint_name(finding->endpoint)));
	}
	if (!finding->limit)
		return;

	const struct limit_record *facts = &finding->limit->facts;
	json_t *limit = json_add(object, "limit", json_object());

	json_add(limit, "cgroup", json_text(finding->limit->cgroup));
	json_add(limit, "own", json_boolean(facts->is_own));
	json_add_number(limit, "hits", facts->hits);
	if (facts->kind == LIMIT_MEMORY) {
		json_add_number(limit, "bytes", facts->amount);
	} else {
		json_add(limit, "cpus", json_real(facts->amount / 1e6));
		json_add_number(limit, "periods", facts->periods);
	}
}

static json_t *json_findings(const struct output *output, struct json_frames *frames,
			     const struct diagnosis *diagnosis)
{
	json_t *array = json_array();

	array_for_each(finding, &diagnosis->findings) {
		cleanup_free char *summary = finding_summary(diagnosis, finding, false);
		cleanup_free char *next = finding_next(output, diagnosis, finding);
		json_t *object = json_append_object(array);

		json_add(object, "cause", json_text(cause_names[finding->rule->cause]));
		json_add(object, "rule", json_text(finding->rule->name));
		json_add(object, "summary", json_text(summary));
		json_add(object, "remedy", json_text(finding_remedy(finding)));
		json_add(object, "next", json_text(next));
		json_add_number(object, "total_ns", finding->total_ns);
		json_add_number(object, "requests_ns", finding->requests_ns);
		json_add_number(object, "stuck_threads", finding->stuck_threads);
		add_evidence(object, frames, finding);
	}
	return array;
}

static void write_stuck(struct json_writer *writer, const struct trace *trace,
			struct json_frames *frames, const struct diagnosis *diagnosis)
{
	json_open_array(writer, "stuck");
	table_for_each(struct stack_count, stack, &diagnosis->facts.target->waits.stacks) {
		uint64_t threads = thread_time_stuck_at(&diagnosis->facts.threads, stack);
		enum part part = threads ? thread_time_part_of(&trace->code, stack) : PART_IDLE;

		if (part == PART_IDLE)
			continue;

		json_t *object = json_object();

		json_add(object, "cause",
			 json_text(part == PART_UNCLEAR ? "unclear" : part_names[part]));
		json_add_number(object, "threads", threads);
		json_add_stack(object, frames, stack);
		json_write(writer, object);
	}
	json_close_array(writer);
}

static json_t *json_requests(const struct request_time *requests)
{
	if (!requests->busiest)
		return json_null();

	json_t *object = json_object();

	json_add_histogram(object, &requests->answered);
	json_add(object, "lower_bound", json_boolean(requests->is_lower_bound));
	json_add_number(object, "open", requests->open);
	json_add_number(object, "oldest_ns", requests->oldest_ns);
	json_add_number(object, "unread_ns", requests->unread_ns);
	json_add(object, "time_ns", json_parts(requests->parts_ns, PART_IDLE));
	return object;
}

/* A script that reads only the findings must not take a spike for health. */
static void add_stretch(json_t *object, const struct output *output, struct json_frames *frames,
			const struct diagnosis *whole)
{
	const struct stretch *stretch = stretch_of(output, whole->facts.target);
	json_t *added = json_add(object, "worst_stretch", stretch ? json_object() : json_null());

	if (!stretch)
		return;

	cleanup(diagnosis_release) struct diagnosis then =
		diagnose(&stretch->trace, stretch->target);
	struct clock_text when = format_range(trace_range(&stretch->trace));
	json_t *finding;
	size_t index;

	json_add_range(added, trace_range(&stretch->trace));
	json_add(added, "requests", json_requests(&then.facts.requests));
	json_add(added, "time_ns", json_parts(then.facts.threads.parts_ns, PART_COUNT));
	json_add(added, "findings", json_findings(output, frames, &then));
	if (whole->findings.items->rule != &nothing_rule)
		return;

	json_t *findings = json_add(object, "findings", json_findings(output, frames, &then));

	json_array_foreach(findings, index, finding)
		json_add(finding, "summary",
			 json_sprintf("From %s: %s", when.text,
				      json_string_value(json_object_get(finding, "summary"))));
}

void view_why_json(const struct trace *trace, const struct output *output)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	cleanup(diagnoses_release) diagnosis_list diagnoses = diagnose_all(trace);
	struct json_writer writer = json_begin_result(trace, output);

	array_for_each(diagnosis, &diagnoses) {
		const struct facts *facts = &diagnosis->facts;
		const struct thread_time *threads = &facts->threads;
		json_t *object =
			json_target(trace, facts->target,
				    !thread_time_busy_ns(threads) && !threads->parts_ns[PART_IDLE]);
		cleanup_free char *caveat = diagnosis_caveat(diagnosis, false);

		json_add(object, "requests", json_requests(&facts->requests));
		json_add(object, "time_ns", json_parts(threads->parts_ns, PART_COUNT));
		json_add_number(object, "threads", facts->target->runq.threads);
		json_add_number(object, "frozen_ns", facts->target->frozen_ns);
		json_add_number(object, "unclear_ns", threads->unclear_ns);
		json_add(object, "caveat", json_text(caveat));
		json_add(object, "findings", json_findings(output, &frames, diagnosis));
		if (output->origin)
			add_stretch(object, output, &frames, diagnosis);
		json_open_object(&writer, object);
		write_stuck(&writer, trace, &frames, diagnosis);
		json_close_object(&writer, NULL);
	}
	json_end_result(&writer, NULL);
}
