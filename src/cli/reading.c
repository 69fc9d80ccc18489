#include "cli/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantities.h"
#include "cli/progress.h"
#include "stacks/late_names.h"

struct play {
	interval_visitor *visit;
	void *context;
	bool has_begun;
	uint64_t from_ns;
	struct table lost;
};

static void end_interval(struct reading *reading)
{
	struct trace *trace = reading->trace;
	struct play *play = reading->play;

	/* A replay starts by ending what is not to be shown. */
	if (!play->has_begun)
		play->from_ns = trace->to_ns;
	else if (play->visit && !play->visit(play->context, trace))
		reading->must_stop = true;
	table_for_each(uint64_t, count, &trace->lost)
		tally_add(&play->lost, table_key(count), *count);
	play->has_begun = true;
	if (!trace->is_last_interval)
		trace_next_interval(trace);
}

static void consume(void *context, const struct record *record)
{
	struct reading *reading = context;

	if (reading->must_stop)
		return;

	enum trace_progress progress = trace_apply(reading->trace, record);

	if (progress == TRACE_BAD_RECORD) {
		error_format(reading->err, "a record of type %d is malformed in %s", record->type,
			     reading->archive.path);
		reading->must_stop = reading->has_failed = true;
	} else if (progress == TRACE_INTERVAL_ENDED) {
		end_interval(reading);
	} else if (reading->late) {
		late_names_note(reading->late, record);
	}
}

static void show_reading(size_t done, size_t total)
{
	progress_show("Reading the recording: %zu%%", done * 100 / total);
}

static void show_naming(size_t done, size_t total)
{
	progress_show("Looking for names: %zu%%", done * 100 / total);
}

static struct reader_hooks hooks_of(struct reading *reading)
{
	return (struct reader_hooks){ &reading->stream, &reading->must_stop, show_reading };
}

static bool is_same_file(int fd, const char *path)
{
	struct stat a, b;

	return fstat(fd, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static bool is_part(const struct archive_part *part, const char *path)
{
	cleanup_fd int handle = part->fd < 0 ? file_open(O_PATH, "%s", part->path) : -1;

	return is_same_file(part->fd < 0 ? handle : part->fd, path);
}

static int refuse_range(const struct archive *archive, struct error *err)
{
	const struct step *step = archive->parts.items->recording.steps.items;

	error_format(err, "%s has nothing from then: it is %s long", archive->path,
		     format_duration(archive->span.to_ns - archive->span.from_ns, false).text);
	if (step)
		error_append(err, ", in steps of %s",
			     format_duration(step->to_ns - step->from_ns, false).text);
	error_append(err, ", from %s%s", format_range(archive->span).text,
		     archive->parts.count > 1 ? "; --timeline shows its gaps" : "");
	return STATUS_FAILURE;
}

int reading_open_fd(struct reading *reading, int fd, const char *path, const struct moments *range,
		    const struct invocation *invocation, struct error *err)
{
	struct archive *archive = &reading->archive;

	*reading = (struct reading){
		.archive.on_warning = print_notice,
		.catalogue.path = path,
		.origin.path = path,
		.trunk = { .groups.by = invocation->grouping,
			   .code.shows_dispatch = invocation->shows_interpreter_frames },
		.late = late_names_new(&invocation->capture.stacks),
		.stream = { .consume = consume, .consumer = reading },
		.trace = &reading->trunk,
		.err = err,
	};
	signal(SIGPIPE, SIG_IGN);
	if (archive_open(archive, fd, path, err) < 0)
		return STATUS_FAILURE;
	if (moments_find(range, archive->span, &reading->choices.range, err) < 0)
		return STATUS_USAGE;
	if (!archive->is_folder)
		reading->origin.whole = archive->span;

	piece_list pieces = archive_choose(archive, reading->choices.range);
	struct reader_hooks hooks = hooks_of(reading);
	int status = !pieces.count ? refuse_range(archive, err)
		     : catalogue_read(&reading->catalogue, &pieces, &hooks, err) < 0 ||
				     reading->has_failed
			     ? STATUS_FAILURE
			     : STATUS_OK;

	array_free(&pieces);
	array_for_each(part, &archive->parts)
		if (!status && invocation->output_path && is_part(part, invocation->output_path))
			status = error_set(err, STATUS_USAGE,
					   "-o would overwrite the recording; name another file");
	return status;
}

int reading_open(struct reading *reading, const char *path, const struct moments *range,
		 const struct invocation *invocation, struct error *err)
{
	int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO)
					: file_open(O_RDONLY | O_NONBLOCK, "%s", path);

	if (fd >= 0)
		return reading_open_fd(reading, fd, path, range, invocation, err);
	if (error_from_errno(err, "cannot open %s", path) == -EACCES)
		error_append(err,
			     "; a recording is private to whoever made it, until they chown it");
	return STATUS_FAILURE;
}

/* Whoever reads a recording may not know how it was made. */
static void tell_of_filters(const struct filters *filters, uint32_t probes)
{
	cleanup_free char *given = filters_text(filters, probes);
	cleanup_free char *told = must_format("recorded with %s, so the rest is left out", given);

	if (*given)
		print_notice(told);
}

int reading_complete(struct reading *reading, struct error *err)
{
	static const struct late_listener listener = { show_naming, print_notice };
	const struct contents_record *contents = record_body(reading->catalogue.contents);
	struct late_names *late = take_pointer(reading->late);
	int result = reading->choices.topics & 1 << ADVICE_ON_FILE
			     ? late_names_find(late, &reading->stream, contents->is_served,
					       &listener, err)
			     : 0;

	late_names_free(late);
	tell_of_filters(&reading->trunk.filters, reading->choices.probes);
	return result ?: reading->has_failed ? -EBADMSG : 0;
}

void reading_close(struct reading *reading)
{
	late_names_free(reading->late);
	stream_release(&reading->stream);
	trace_release(&reading->trunk);
	table_clear(&reading->origin.views);
	table_clear(&reading->origin.targets);
	catalogue_release(&reading->catalogue);
	archive_close(&reading->archive);
}

uint64_t reading_duration_ns(const struct reading *reading)
{
	uint64_t duration_ns = 0;

	array_for_each(listed, &reading->catalogue.pieces)
		duration_ns += listed->piece.last->to_ns - listed->piece.first->from_ns;
	return duration_ns;
}

bool reading_has_view(const struct reading *reading, const struct command *view)
{
	return table_find(&reading->origin.views, view->name, strlen(view->name));
}

int reading_play(struct reading *reading, const struct replay_choices *choices, struct trace *trace,
		 interval_visitor *visit, void *context)
{
	struct play play = { .visit = visit, .context = context };
	struct reader_hooks hooks = hooks_of(reading);

	late_names_free(take_pointer(reading->late));
	*trace = trace_branch(&reading->trunk);
	reading->trace = trace;
	reading->play = &play;

	int result = replay_events(&reading->catalogue, choices, &hooks, reading->err);

	table_clear(&trace->lost);
	trace->lost = play.lost;
	trace->from_ns = play.from_ns;
	reading->trace = &reading->trunk;
	reading->play = NULL;
	return result ?: reading->has_failed ? -EBADMSG : 0;
}
