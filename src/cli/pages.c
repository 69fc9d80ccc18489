#include "cli/pages.h"

#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/contents.h"
#include "cli/history.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/report_choices.h"
#include "cli/run_trace.h"
#include "page/page.h"
#include "page/section.h"
#include "recording/recorder.h"

#define MAX_SLICES 120

static bool add_slice(void *section, const struct trace *trace)
{
	page_section_add(section, trace);
	return true;
}

static int add_section(json_t *sections, struct reading *reading, struct output output,
		       size_t budget)
{
	cleanup(history_release) struct history history = {};
	cleanup(trace_release) struct trace sliced = {};
	cleanup(trace_release) struct trace whole = {};
	cleanup(page_section_release) struct page_section section = {
		.output = &output, .fine = &history.timeline, .timeline = timeline_for(reading)
	};
	struct replay_choices choices = reading->choices;

	output.unicode = true;
	output.stretches = &history.stretches;
	choices.interval_ns = interval_for_slices(reading, MAX_SLICES);

	int result = history_read(&history, reading, 0) ?: (section.timeline.has_why ? history_find_stretches(&history, reading) : 0) ?: reading_play(reading, &choices, &sliced, add_slice, &section) ?: reading_play(reading, &reading->choices, &whole, NULL, NULL);

	if (result == 0)
		json_array_append_new(sections, page_section_json(&section, &whole, budget));
	progress_clear();
	return result;
}

static int finish(int result, json_t *sections, json_t *diff, const struct output *output)
{
	if (result == 0) {
		page_print(sections, diff, output);
		return 0;
	}
	json_decref(sections);
	json_decref(diff);
	return result;
}

int page_of_reading(struct reading *reading, const struct output *output)
{
	json_t *sections = json_array();

	return finish(add_section(sections, reading, *output, PAGE_FLAME_BYTES), sections, NULL,
		      output);
}

int page_of_diff(struct reading readings[WHEN_COUNT], const struct shown_diff *shown,
		 struct diff_stacks *cpu, struct diff_stacks *waits, const struct output *output)
{
	json_t *sections = json_array();
	struct output of_side = *output;
	int result = 0;

	for (enum when when = 0; !result && when < WHEN_COUNT; when++) {
		of_side.origin = &readings[when].origin;
		result = add_section(sections, &readings[when], of_side, PAGE_FLAME_BYTES / 3);
	}
	return finish(result, sections, page_diff_json(shown, cpu, waits, output), output);
}

/* A page needs each second apart, so the trace is recorded in memory first. */
struct live_page {
	struct sink sink;
	struct recorder recorder;
	struct reading reading;
};

static void release(struct live_page *live)
{
	reading_close(&live->reading);
	close_at(&live->recorder.fd);
	recorder_release(&live->recorder);
	stream_release(&live->sink.stream);
	destination_close(&live->sink.destination);
}

static void consume(void *context, const struct record *record)
{
	struct live_page *live = context;

	if (!live->sink.is_done && recorder_add(&live->recorder, record, live->sink.err) < 0)
		sink_fail(&live->sink);
}

static bool write_page(struct live_page *live, const struct invocation *traced)
{
	struct invocation asked = { .command = traced->command,
				    .grouping = traced->grouping,
				    .shows_interpreter_frames = traced->shows_interpreter_frames };
	struct reading *reading = &live->reading;
	/* A server may have said why it ended the trace. */
	struct error err = {};
	bool is_written = !reading_open_fd(reading, take_fd(&live->recorder.fd),
					   live->recorder.path, &asked.range, &asked, &err) &&
			  !report_choose_view(reading, &asked, &err) &&
			  !report_choose_records(reading, NULL, &asked, &err) &&
			  page_of_reading(reading, &live->sink.destination.output) == 0 &&
			  destination_flush(&live->sink.destination, &err) == 0;

	if (!is_written)
		*live->sink.err = err;
	return is_written;
}

int page_of_trace(struct invocation *invocation, struct error *err)
{
	cleanup(release) struct live_page live = {
		.sink = { .stream = { .consume = consume, .consumer = &live }, .err = err },
		.recorder = { .fd = memfd_create("page", MFD_CLOEXEC), .path = "the trace" },
	};
	int failure = invocation->program ? STATUS_TRACER_FAILED : STATUS_FAILURE;

	if (live.recorder.fd < 0) {
		error_from_errno(err, "cannot keep the trace in memory");
		return failure;
	}
	*array_add(&invocation->chosen) = invocation->command;
	options_add_probes(&invocation->capture, invocation->command);
	invocation->interval_ns = NS_PER_SECOND;
	put_contents(&live.sink.stream, invocation);

	int status = run_trace_into(invocation, &live.sink);

	return live.recorder.size && !write_page(&live, invocation) ? failure : status;
}
