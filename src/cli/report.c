#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "stacks/late_names.h"
#include "cli/options.h"
#include "cli/presenter.h"
#include "cli/progress.h"
#include "cli/report_choices.h"

struct report {
	int fd;
	struct recording recording;
	struct replay replay;
	struct presenter presenter;
	/* The replay writes here, so that `late` hears of all code too. */
	struct stream stream;
	struct late_names *late;
};

static void release(struct report *report)
{
	late_names_free(report->late);
	stream_release(&report->stream);
	presenter_release(&report->presenter);
	replay_release(&report->replay);
	recording_close(&report->recording);
	close_at(&report->fd);
}

static void consume(void *context, const struct record *record)
{
	struct report *report = context;
	struct sink *sink = &report->presenter.sink;

	sink->stream.consume(sink->stream.consumer, record);
	if (report->late && !sink->is_done)
		late_names_note(report->late, record);
}

static void show_reading(size_t done, size_t total)
{
	progress_show("Reading the recording: %zu%%", done * 100 / total);
}

static void show_naming(size_t done, size_t total)
{
	progress_show("Looking for names: %zu%%", done * 100 / total);
}

static bool is_same_file(int fd, const char *path)
{
	struct stat a, b;

	return path && fstat(fd, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int open_recording(struct report *report, const char *path, struct error *err)
{
	report->fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO)
					    : file_open(O_RDONLY | O_NONBLOCK, "%s", path);
	if (report->fd >= 0)
		return recording_open(&report->recording, report->fd, path, err);

	int result = error_from_errno(err, "cannot open %s", path);

	if (result == -EACCES)
		error_append(err,
			     "; a recording is private to whoever made it, until they chown it");
	return result;
}

/* Whoever reads a recording may not know how it was made. */
static void tell_of_filters(const struct filters *filters, uint32_t probes)
{
	struct error told = {};

	array_for_each(filter, &filters->given)
		if (filter_narrows(filter, probes))
			error_append(&told, "%s --%s%s%s", *told.message ? "" : "recorded with",
				     filter->option, *filter->value ? " " : "", filter->value);
	if (*told.message) {
		error_append(&told, ", so the rest is left out");
		print_notice(told.message);
	}
}

static int show(struct report *report, struct invocation *invocation, struct error *err)
{
	static const struct late_listener listener = { show_naming, print_notice };
	struct sink *sink = &report->presenter.sink;
	bool has_stacks = report->replay.topics & 1 << ADVICE_ON_FILE;

	if (destination_open(&sink->destination, invocation, err) < 0 ||
	    (has_stacks &&
	     late_names_find(report->late, &sink->stream, report_is_served(&report->replay),
			     &listener, err) < 0) ||
	    destination_claim(&sink->destination, err) < 0)
		return STATUS_FAILURE;
	late_names_free(take_pointer(report->late));
	tell_of_filters(&report->presenter.trace.filters, invocation->command->probes);
	if (*report->recording.warning.message)
		print_notice(report->recording.warning.message);
	return replay_events(&report->replay, err) < 0 || sink->has_failed ? STATUS_FAILURE
									   : STATUS_OK;
}

static int run(struct invocation *invocation, struct error *err)
{
	const char *path = invocation->arguments[0] ?: DEFAULT_RECORDING;
	cleanup(release) struct report report = {
		.fd = -1,
		.stream = { .consume = consume, .consumer = &report },
		.replay = { .recording = &report.recording,
			    .stream = &report.stream,
			    .must_stop = &report.presenter.sink.is_done,
			    .on_progress = show_reading },
		.late = late_names_new(&invocation->capture.stacks),
	};

	signal(SIGPIPE, SIG_IGN);
	presenter_init(&report.presenter, invocation, err);
	report.presenter.skips_interval = true;
	report.presenter.origin = path;
	if (invocation->arguments[0] && invocation->arguments[1])
		return error_set(err, STATUS_USAGE, "report takes one recording, and got '%s' too",
				 invocation->arguments[1]);
	if (open_recording(&report, path, err) < 0)
		return STATUS_FAILURE;
	if (is_same_file(report.fd, invocation->output_path))
		return error_set(err, STATUS_USAGE,
				 "-o would overwrite the recording; name another file");
	if (replay_definitions(&report.replay, err) < 0 || report.presenter.sink.has_failed)
		return STATUS_FAILURE;
	return report_choose(&report.replay, invocation, err) ?: show(&report, invocation, err);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show a saved trace. Needs no privilege.",
	.example = "web.rec --view offcpu --from 2m --to 2.5m -o waits.svg",
	.arguments = "FILE",
	.option_groups = OPTIONS_REPORT | OPTIONS_OUTPUT,
	.run = run,
};
