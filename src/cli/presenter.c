#include "cli/presenter.h"

#include <malloc.h>

#include "cli/progress.h"

void present(const struct invocation *invocation, const struct trace *trace, struct sink *sink)
{
	progress_clear();
	invocation->command->views[invocation->format](trace, &sink->destination.output);
	if (destination_flush(&sink->destination, sink->err) < 0)
		sink_fail(sink);
	sink->is_done |= sink->destination.is_closed;
	if (invocation->format != FORMAT_TEXT && invocation->format != FORMAT_JSON &&
	    !sink->destination.is_closed) {
		struct output notes = output_for(stderr, invocation);

		invocation->command->notes(trace, &notes);
	}
}

static void consume(void *context, const struct record *record)
{
	struct presenter *presenter = context;

	if (presenter->sink.is_done)
		return;
	switch (trace_apply(&presenter->trace, record)) {
	case TRACE_GOES_ON:
		if (record->type == RECORD_START && presenter->on_start)
			presenter->on_start(presenter);
		break;
	case TRACE_INTERVAL_ENDED:
		if (presenter->on_interval)
			presenter->on_interval(presenter);
		else
			present(presenter->invocation, &presenter->trace, &presenter->sink);
		trace_next_interval(&presenter->trace);
		/* Or the busiest interval would set the memory of all later ones. */
		malloc_trim(0);
		break;
	case TRACE_BAD_RECORD:
		error_format(presenter->sink.err,
			     "a record of type %d is malformed; please report this", record->type);
		sink_fail(&presenter->sink);
	}
}

void presenter_init(struct presenter *presenter, const struct invocation *invocation,
		    struct error *err)
{
	*presenter = (struct presenter){
		.sink = { .stream = { .consume = consume, .consumer = presenter }, .err = err },
		.invocation = invocation,
		.trace = { .groups.by = invocation->grouping,
			   .code.shows_dispatch = invocation->shows_interpreter_frames },
	};
}

void presenter_release(struct presenter *presenter)
{
	stream_release(&presenter->sink.stream);
	trace_release(&presenter->trace);
	destination_close(&presenter->sink.destination);
}
