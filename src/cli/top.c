#include "base/cleanup.h"
#include "cli/contents.h"
#include "cli/options.h"
#include "cli/run_trace.h"
#include "cli/server_request.h"
#include "top/screen.h"
#include "top/table.h"
#include "top/terminal.h"

#define MALFORMED "a record is malformed; please report this"

struct top_run {
	struct sink sink;
	const struct invocation *invocation;
	struct step_records step;
	/* With a screen, the board is that thread's. */
	struct board board;
	bool wants_screen, has_screen;
	struct feed feed;
	struct screen screen;
};

static void release(struct top_run *run)
{
	feed_close(&run->feed);
	close_at(&run->screen.signal_fd);
	board_release(&run->board);
	step_records_next(&run->step);
	stream_release(&run->sink.stream);
	destination_close(&run->sink.destination);
}

static void print_table(struct top_run *run, struct step_records *step)
{
	struct destination *destination = &run->sink.destination;

	if (!board_take(&run->board, step)) {
		error_format(run->sink.err, MALFORMED);
		sink_fail(&run->sink);
		return;
	}
	board_judge(&run->board);
	(run->invocation->format == FORMAT_JSON ? top_print_json : top_print_text)(
		&run->board, &destination->output);
	if (destination_flush(destination, run->sink.err) < 0)
		sink_fail(&run->sink);
	run->sink.is_done |= destination->is_closed;
}

static void start_screen(struct top_run *run)
{
	run->screen.output = run->sink.destination.output;
	run->screen.output.has_intervals = false;
	run->has_screen = screen_start(&run->screen, run->sink.err) == 0;
	if (!run->has_screen)
		sink_fail(&run->sink);
}

static void consume(void *context, const struct record *record)
{
	struct top_run *run = context;

	if (run->sink.is_done)
		return;
	if (record->type == RECORD_START && run->wants_screen)
		start_screen(run);
	if (!step_records_add(&run->step, record))
		return;

	struct step_records whole = run->step;

	/* It is kept for a minute. */
	whole.events.items =
		must(realloc(whole.events.items, (whole.events.capacity = whole.events.count) + 1));
	run->step =
		(struct step_records){ .keeps_times = whole.keeps_times, .from_ns = whole.to_ns };
	if (run->has_screen)
		feed_put(&run->feed, &whole);
	else
		print_table(run, &whole);
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(release) struct top_run run = {
		.sink = { .stream = { .consume = consume, .consumer = &run }, .err = err },
		.invocation = invocation,
		.step.keeps_times = invocation->capture.split,
		.board.trace = { .groups.by = invocation->grouping,
				 .code.shows_dispatch = invocation->shows_interpreter_frames },
		/* A program that is traced has the terminal to itself. */
		.wants_screen = terminal_is_usable() && !invocation->program &&
				!invocation->output_path && invocation->format == FORMAT_TEXT,
		.feed.fd = -1,
		.screen = { .board = &run.board, .feed = &run.feed, .signal_fd = -1 },
	};

	if (options_choose_probes(invocation, &why_command, err) < 0)
		return STATUS_USAGE;
	options_default_to_all(invocation, invocation_socket(invocation));
	options_imply(invocation, "interval", "1s");
	/* Each interval walks all of the kernel's maps, however empty. */
	invocation->capture.map_size_may_grow = !options_has(invocation, "map-size");
	options_imply(invocation, "map-size", "32768");
	invocation->capture.stacks.wants_addresses = true;
	if (run.wants_screen &&
	    (feed_open(&run.feed, err) < 0 || (run.screen.signal_fd = terminal_prepare(err)) < 0))
		return STATUS_FAILURE;
	put_contents(&run.sink.stream, invocation);

	int status = run_trace_into(invocation, &run.sink);

	if (run.has_screen)
		screen_join(&run.screen);
	return run.screen.has_failed ? error_set(err, STATUS_FAILURE, MALFORMED) : status;
}

const struct command top_command = {
	.name = "top",
	.summary = "Which container is in trouble now? All, unless told otherwise.",
	.example = "--pod 'shop/*'",
	.option_groups =
		OPTIONS_STACKS | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run,
};
