#include "base/cleanup.h"
#include "view/findings.h"
#include "view/stack_json.h"

static void add_evidence(json_t *object, struct json_frames *frames, const struct finding *finding)
{
	if (finding->stack)
		json_add_stack(json_add(object, "stack", json_object()), frames, finding->stack);
	if (finding->neighbour.name)
		json_add(object, "neighbour", json_text(finding->neighbour.name));
	if (finding->device)
		json_add(object, "device", json_text(finding->device->device));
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

static json_t *json_findings(const struct trace *trace, struct json_frames *frames,
			     const struct diagnosis *diagnosis)
{
	json_t *array = json_array();

	for (const struct finding *finding = diagnosis->findings;
	     finding < diagnosis->findings + diagnosis->finding_count; finding++) {
		cleanup_free char *summary = finding_summary(trace, diagnosis, finding, false);
		cleanup_free char *next = finding_next(diagnosis, finding);
		json_t *object = json_append_object(array);

		json_add(object, "cause", json_text(cause_names[finding->cause]));
		json_add(object, "summary", json_text(summary));
		json_add(object, "next", json_text(next));
		json_add_number(object, "total_ns", finding->total_ns);
		json_add_number(object, "stuck_threads", finding->stuck_threads);
		add_evidence(object, frames, finding);
	}
	return array;
}

static void write_stuck(struct json_writer *writer, const struct trace *trace,
			struct json_frames *frames, const struct diagnosis *diagnosis)
{
	json_open_array(writer, "stuck");
	table_for_each(struct stack_count, stack, &diagnosis->target->waits.stacks) {
		uint64_t threads = diagnosis_stuck_at(diagnosis, stack);
		enum part part = threads ? wait_cause(&trace->code, stack) : PART_IDLE;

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

void view_why_json(const struct trace *trace, const struct output *output)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	diagnosis_list diagnoses = diagnose_all(trace);
	struct json_writer writer = json_begin_result(trace, output);

	array_for_each(diagnosis, &diagnoses) {
		json_t *object = json_target(trace, diagnosis->target,
					     !diagnosis->busy_ns && !diagnosis->time_ns[PART_IDLE]);
		json_t *times = json_add(object, "time_ns", json_object());
		cleanup_free char *caveat = diagnosis_caveat(diagnosis, false);

		for (int part = 0; part < PART_COUNT; part++)
			json_add_number(times, part_names[part], diagnosis->time_ns[part]);
		json_add_number(object, "threads", diagnosis->target->runq.threads);
		json_add_number(object, "frozen_ns", diagnosis->target->frozen_ns);
		json_add_number(object, "unclear_ns", diagnosis->unclear_ns);
		json_add(object, "caveat", json_text(caveat));
		json_add(object, "findings", json_findings(trace, &frames, diagnosis));
		json_open_object(&writer, object);
		write_stuck(&writer, trace, &frames, diagnosis);
		json_close_object(&writer, NULL);
	}
	array_free(&diagnoses);
	json_end_result(&writer, NULL);
}
