#include <malloc.h>

#include "base/cleanup.h"
#include "cli/formats.h"
#include "cli/history.h"
#include "cli/options.h"
#include "cli/pages.h"
#include "cli/presenter.h"
#include "cli/progress.h"
#include "cli/report_choices.h"
#include "view/timeline_view.h"

struct report {
	const struct invocation *invocation;
	struct reading reading;
	struct history history;
	struct trace trace;
	struct sink sink;
};

static void release(struct report *report)
{
	trace_release(&report->trace);
	history_release(&report->history);
	reading_close(&report->reading);
	destination_close(&report->sink.destination);
}

static bool show_interval(void *context, const struct trace *trace)
{
	struct report *report = context;

	present(report->invocation, trace, &report->sink);
	/* Or the busiest interval would set the memory of all later ones. */
	malloc_trim(0);
	return !report->sink.is_done;
}

static int show_view(struct report *report)
{
	struct reading *reading = &report->reading;
	struct replay_choices choices = reading->choices;
	int result = 0;

	choices.interval_ns = report->invocation->interval_ns;
	if (report->invocation->command == &why_command && !choices.interval_ns)
		result = history_read(&report->history, reading, 0)
				 ?: history_find_stretches(&report->history, reading);
	report->sink.destination.output.stretches = &report->history.stretches;
	return result ?: reading_play(reading, &choices, &report->trace, show_interval, report);
}

static int show_timeline(struct report *report)
{
	struct output *output = &report->sink.destination.output;
	int result =
		history_read(&report->history, &report->reading, report->invocation->interval_ns);

	output->command = "timeline";
	output->probes = report->reading.choices.probes;
	progress_clear();
	if (result == 0)
		(report->invocation->format == FORMAT_JSON ? view_timeline_json
							   : view_timeline_text)(
			&report->history.timeline, &report->history.whole, output);
	return result;
}

static int choose(struct reading *reading, struct invocation *invocation, struct error *err)
{
	bool is_page = invocation->format == FORMAT_HTML;
	bool shows_all = is_page || (invocation->wants_timeline && !invocation->chosen.count);

	if (report_choose_view(reading, invocation, err))
		return STATUS_FAILURE;
	if (invocation->wants_timeline && invocation->format > FORMAT_JSON && !is_page)
		return error_set(err, STATUS_USAGE,
				 "the formats of --timeline are: text, json, html");
	if (!is_page && format_check(invocation->command, invocation->format, err) < 0)
		return STATUS_USAGE;
	if (report_choose_records(reading, shows_all ? NULL : invocation->command, invocation, err))
		return STATUS_FAILURE;
	report_note_steps(reading, invocation);
	return STATUS_OK;
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(release) struct report report = { .invocation = invocation, .sink.err = err };
	struct destination *destination = &report.sink.destination;
	const char *path = invocation->arguments[0] ?: DEFAULT_RECORDING;

	if (invocation->arguments[0] && invocation->arguments[1])
		return error_set(err, STATUS_USAGE, "report takes one recording, and got '%s' too",
				 invocation->arguments[1]);

	int status = reading_open(&report.reading, path, &invocation->range, invocation, err)
			     ?: choose(&report.reading, invocation, err);

	if (status)
		return status;
	if (destination_open(destination, invocation, err) < 0 ||
	    reading_complete(&report.reading, err) < 0 || destination_claim(destination, err) < 0)
		return STATUS_FAILURE;
	destination->output.origin = &report.reading.origin;

	int result = invocation->format == FORMAT_HTML
			     ? page_of_reading(&report.reading, &destination->output)
		     : invocation->wants_timeline ? show_timeline(&report)
						  : show_view(&report);

	return result < 0 || report.sink.has_failed || destination_flush(destination, err) < 0
		       ? STATUS_FAILURE
		       : STATUS_OK;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show a saved trace. Needs no privilege.",
	.example = "web.rec --view offcpu --from 03:09 --to 03:14 -o waits.svg",
	.arguments = "FILE",
	.option_groups = OPTIONS_REPORT | OPTIONS_TIMELINE | OPTIONS_OUTPUT,
	.run = run,
	.other_formats = (1U << FORMAT_COUNT) - 1,
};
