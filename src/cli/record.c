#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/contents.h"
#include "cli/server_request.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/run_trace.h"
#include "recording/folder.h"
#include "recording/recorder.h"
#include "stream/reader.h"
#include "symbols/store.h"
#include "view/text.h"

#define DEFAULT_STEP_NS NS_PER_SECOND

struct recording_run {
	struct sink sink;
	const struct invocation *invocation;
	/* One of these is in use. */
	struct recorder recorder;
	struct folder folder;
	uint64_t lost;
	uint64_t failed_copies;
	struct table told_causes; /* of those */
};

static void release(struct recording_run *run)
{
	close_at(&run->recorder.fd);
	recorder_release(&run->recorder);
	folder_close(&run->folder);
	table_clear(&run->told_causes);
	stream_release(&run->sink.stream);
	destination_close(&run->sink.destination);
}

static struct short_text recorded_time(const struct recorder *recorder)
{
	return format_duration(recorder->end_ns - recorder->window.begin_ns, false);
}

/* At once, while the files are still there; but a full disk would fail them all. */
static void note_if_not_stored(struct recording_run *run, const char *advice)
{
	if (!after_prefix(advice, ADVICE_NOT_STORED))
		return;

	const char *cause = strrchr(advice, ':');
	bool *is_told =
		table_find_or_add(&run->told_causes, cause, strlen(cause), sizeof(*is_told));

	run->failed_copies++;
	if (!*is_told) {
		cleanup_free char *line = text_as_printable(advice, "");

		progress_clear();
		fprintf(stderr, "ctbpf: %s\n", line);
	}
	*is_told = true;
}

static void add_to_folder(struct recording_run *run, const struct record *record)
{
	if (folder_add(&run->folder, record, run->sink.err) < 0)
		sink_fail(&run->sink);
	if (record->type == RECORD_INTERVAL && !run->invocation->program)
		progress_show("Recorded %s; the folder has %s",
			      format_duration(run->folder.recorded_ns, false).text,
			      format_size(folder_size(&run->folder)).text);
}

static void add_to_file(struct recording_run *run, const struct record *record)
{
	struct sink *sink = &run->sink;

	if (record->type == RECORD_START)
		run->recorder.fd = fcntl(fileno(sink->destination.output.file), F_DUPFD_CLOEXEC, 0);

	int result = recorder_add(&run->recorder, record, sink->err);

	sink->is_done = result < 0 || run->recorder.is_full;
	sink->has_failed = result < 0 && result != -EPIPE;
	if (result == -EPIPE)
		*sink->err->message = '\0';
	if (run->recorder.size && !run->invocation->program &&
	    (record->type == RECORD_INTERVAL || record->type == RECORD_STORED))
		progress_show("Recorded %s, %s", recorded_time(&run->recorder).text,
			      format_size(run->recorder.size).text);
}

static void consume(void *context, const struct record *record)
{
	struct recording_run *run = context;

	if (run->sink.is_done)
		return;
	if (record->type == RECORD_LOST)
		run->lost += ((const struct lost_record *)record_body(record))->count;
	if (record->type == RECORD_ADVICE && run->invocation->capture.stacks.fills_store)
		note_if_not_stored(run, record_string(record, 0));
	(run->folder.path ? add_to_folder : add_to_file)(run, record);
}

/* What can stay on for good. docs/recording.md gives the reasons. */
static int choose_for_folder(struct invocation *invocation, struct error *err)
{
	bool is_default = !invocation->chosen.count;

	if (options_has(invocation, "output"))
		return error_set(err, -EINVAL,
				 "--dir and -o both say where to record; give one of them");
	free(take_pointer(invocation->output_path));
	if (options_choose_probes(invocation, &why_command, err) < 0)
		return -EINVAL;
	if (is_default)
		invocation->capture.probes &= ~why_command.optional_probes;
	options_imply(invocation, "frequency", "19");
	options_imply(invocation, "interval", "5s");
	options_imply(invocation, "keep-last", "24h");
	options_imply(invocation, "max-size", "1G");
	options_imply(invocation, "by", "container");
	return 0;
}

static int check_output(const struct invocation *invocation, struct error *err)
{
	struct stat status;

	if (!invocation->output_path && isatty(STDOUT_FILENO))
		return error_set(
			err, -EINVAL,
			"a recording is binary, and this is a terminal; write it to a file with -o " DEFAULT_RECORDING);
	if (invocation->keep_last_ns &&
	    (!invocation->output_path ||
	     (stat(invocation->output_path, &status) == 0 && !S_ISREG(status.st_mode))))
		return error_set(
			err, -EINVAL,
			"--keep-last rewrites the recording, so -o must name a regular file");
	return 0;
}

static int prepare_store(struct invocation *invocation, struct error *err)
{
	struct capture_options *options = &invocation->capture;

	/* A client has no store. `report` reads its files where they are. */
	options->stacks.fills_store = !invocation->skips_store && !invocation_socket(invocation) &&
				      capture_takes_stacks(options);
	if (!options->stacks.fills_store)
		return 0;
	if (!options->stacks.store)
		return error_set(
			err, -ENOENT,
			"HOME is not set, so there is no store; give --store DIR, or --no-store");

	int result = store_create(options->stacks.store);

	return result < 0
		       ? error_set(
				 err, result,
				 "cannot write to the store %s: %s; give --store DIR, or --no-store",
				 options->stacks.store, strerror(-result))
		       : 0;
}

static void summarize(const struct recording_run *run)
{
	const struct recorder *recorder = &run->recorder;
	const struct folder *folder = &run->folder;
	struct output output = output_for(stderr, run->invocation);

	progress_clear();
	fprintf(stderr, "%s %s in ", recorder->is_full ? "Stopped at --max-size, with" : "Recorded",
		(folder->path ? format_duration(folder->recorded_ns, false)
			      : recorded_time(recorder))
			.text);
	print_untrusted(&output, folder->path ?: recorder->path);
	fprintf(stderr, " (%s).", format_size(recorder->size + folder_size(folder)).text);
	if (run->lost)
		fprintf(stderr, " Lost: %s; `ctbpf report` says what.",
			format_count(run->lost).text);
	fputc('\n', stderr);
	if (run->failed_copies)
		fprintf(stderr,
			"Copies that the store %s did not get: %s. `ctbpf report --lines` may lack their lines.\n",
			run->invocation->capture.stacks.store,
			format_count(run->failed_copies).text);
}

static int open_folder(struct folder *folder, const struct invocation *invocation,
		       struct error *err)
{
	folder->path = invocation->folder_path;
	folder->keep_ns = invocation->keep_last_ns;
	folder->max_size = invocation->max_size;
	folder->on_notice = print_notice;
	folder->step.keeps_times = invocation->capture.split;
	return folder->path ? folder_open(folder, err) : 0;
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(release) struct recording_run run = {
		.sink = { .stream = { .consume = consume, .consumer = &run },
			  .destination.is_private = true,
			  .ignores_output = invocation->folder_path,
			  .err = err },
		.invocation = invocation,
		.recorder = { .fd = -1,
			      .max_size = invocation->max_size,
			      .window.length_ns = invocation->keep_last_ns },
		.folder = { .fd = -1, .file = -1 },
	};

	if (invocation->folder_path
		    ? choose_for_folder(invocation, err) < 0
		    : options_choose_probes(invocation, &profile_command, err) < 0 ||
			      check_output(invocation, err) < 0)
		return STATUS_USAGE;
	run.recorder.path = invocation->output_path ?: "standard output";
	options_prepare_recording(invocation);
	if (prepare_store(invocation, err) < 0 || open_folder(&run.folder, invocation, err) < 0)
		return invocation->program ? STATUS_TRACER_FAILED : STATUS_FAILURE;
	invocation->interval_ns = invocation->interval_ns ?: DEFAULT_STEP_NS;
	put_contents(&run.sink.stream, invocation);

	int status = run_trace_into(invocation, &run.sink);

	if ((run.recorder.size || run.folder.recorded_ns) && !run.sink.has_failed &&
	    (run.recorder.is_full || !run.sink.is_done))
		summarize(&run);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Save a trace, for `ctbpf report`.",
	.example = "--container web --with why,syscall-latency --keep-last 5m -o web.rec",
	.option_groups = OPTIONS_RECORD | OPTIONS_OF_PROBES | OPTIONS_STACKS | OPTIONS_SUMS |
			 OPTIONS_SCOPE | OPTIONS_TRACE,
	.run = run,
};
