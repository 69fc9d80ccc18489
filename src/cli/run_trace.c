#include "cli/run_trace.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/ending.h"
#include "cli/announce.h"
#include "cli/options.h"
#include "cli/presenter.h"
#include "cli/program.h"

struct run {
	struct invocation *invocation;
	struct error *err;

	struct inheritance inheritance;
	int child_fd; /* readable when a child has ended */
	/* The SIGINT or SIGTERM that ended the trace. */
	siginfo_t stop_signal;

	struct sink *sink;
	struct source source;
	struct program program;
};

static void release_run(struct run *run)
{
	source_release(&run->source);
	close_at(&run->child_fd);
}

static int prepare_process(struct run *run)
{
	struct inheritance *inheritance = &run->inheritance;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &inheritance->blocked);
	ending_unblock(&inheritance->blocked);
	inheritance->on_broken_pipe = signal(SIGPIPE, SIG_IGN);
	inheritance->on_large_file = signal(SIGXFSZ, SIG_IGN);
	inheritance->on_child = signal(SIGCHLD, SIG_DFL);

	/* Each target, CPU and mapped file takes a descriptor or two. */
	getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ inheritance->open_files.rlim_max,
						   inheritance->open_files.rlim_max });

	run->child_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return run->child_fd < 0 ? error_from_errno(run->err, "cannot wait for signals") : 0;
}

static void check(struct run *run, int result)
{
	if (result < 0)
		sink_fail(run->sink);
}

static void read_signals(struct run *run)
{
	struct signalfd_siginfo received;

	while (read(run->child_fd, &received, sizeof(received)) > 0)
		;
	ending_take_request(&run->stop_signal);
}

static void wait_for_work(struct run *run, uint64_t deadline_ns)
{
	struct pollfd sources[] = {
		{ .fd = run->sink->ignores_output ? -1
						  : fileno(run->sink->destination.output.file) },
		{ .fd = run->child_fd, .events = POLLIN },
		{ .fd = ending_request_fd(), .events = POLLIN },
		{ .fd = source_fd(&run->source), .events = POLLIN },
	};

	poll(sources, COUNT_OF(sources),
	     ms_until(MIN(deadline_ns, monotonic_ns() + CAPTURE_POLL_NS)));
	run->sink->is_done |= sources[0].revents != 0;
	if (sources[1].revents || sources[2].revents)
		read_signals(run);
	check(run, source_poll(&run->source, run->err));
}

static bool is_over(struct run *run, uint64_t end_ns)
{
	if (run->stop_signal.si_signo || run->sink->is_done || source_is_finished(&run->source) ||
	    monotonic_ns() >= end_ns)
		return true;
	return run->invocation->program ? program_reap(&run->program)
					: source_all_targets_ended(&run->source);
}

static void follow(struct run *run, uint64_t start_ns)
{
	uint64_t interval_ns = run->invocation->interval_ns;
	uint64_t end_ns =
		run->invocation->duration_ns ? start_ns + run->invocation->duration_ns : UINT64_MAX;
	uint64_t next_ns = interval_ns ? start_ns + interval_ns : UINT64_MAX;

	for (;;) {
		wait_for_work(run, MIN(next_ns, end_ns));
		if (is_over(run, end_ns))
			break;
		if (!interval_ns || monotonic_ns() < next_ns ||
		    source_delays_interval(&run->source, next_ns))
			continue;
		check(run, source_end_interval(&run->source, false, run->err));
		next_ns += ((monotonic_ns() - next_ns) / interval_ns + 1) * interval_ns;
	}
	if (!run->sink->is_done)
		check(run, source_end_interval(&run->source, true, run->err));
}

/* The trace is over and the program is not. Another signal kills it. */
static void end_program(struct run *run)
{
	int signal = run->stop_signal.si_signo ?: SIGTERM;

	/* The terminal has sent Ctrl-C to both. */
	if (run->stop_signal.si_code != SI_KERNEL)
		kill(run->program.pid, signal);
	while (!program_reap(&run->program)) {
		struct pollfd sources[] = { { .fd = run->child_fd, .events = POLLIN },
					    { .fd = ending_request_fd(), .events = POLLIN } };

		run->stop_signal.si_signo = 0;
		poll(sources, COUNT_OF(sources), -1);
		read_signals(run);
		if (run->stop_signal.si_signo)
			kill(run->program.pid, SIGKILL);
	}
}

static int trace_program(struct run *run, uint64_t start_ns)
{
	const struct invocation *invocation = run->invocation;

	if (source_adopt_children(&run->source, true, run->err) < 0)
		return STATUS_TRACER_FAILED;

	int result = program_start(
		&run->program, invocation->program, &run->inheritance,
		(invocation->format != FORMAT_TEXT || invocation->command == &record_command) &&
			!invocation->output_path && !invocation->folder_path,
		run->err);

	check(run, source_adopt_children(&run->source, false, run->err));
	if (result < 0)
		return run->program.status;
	check(run, destination_claim(&run->sink->destination, run->err));
	follow(run, start_ns);
	source_release(&run->source);

	bool is_cut_short = !program_reap(&run->program) && !run->stop_signal.si_signo;

	if (run->program.pid)
		end_program(run);
	if (run->sink->has_failed)
		return STATUS_TRACER_FAILED;
	return is_cut_short ? STATUS_OK : run->program.status;
}

/* The probes of the command whose option it is, or 0 if it is every command's. */
static uint32_t probes_narrowed_by(const struct option_spec *spec)
{
	uint32_t probes = 0;

	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->option_groups & spec->group & OPTIONS_OF_PROBES)
			probes |= (*command)->probes;
	return probes;
}

static void put_filters(const struct invocation *invocation, struct stream *stream)
{
	stream_put(stream, RECORD_FILTERS, 0, &(struct filters_record){});
	array_for_each(option, &invocation->given)
		if (option->spec->is_filter)
			stream_put(stream, RECORD_FILTERS, 0,
				   &(struct filters_record){ probes_narrowed_by(option->spec) },
				   option->spec->name, option->value);
}

int run_trace_into(struct invocation *invocation, struct sink *sink)
{
	struct error *err = sink->err;
	cleanup(release_run) struct run run = {
		.invocation = invocation, .sink = sink, .err = err, .child_fd = -1
	};
	int failure = invocation->program ? STATUS_TRACER_FAILED : STATUS_FAILURE;
	int status = prepare_process(&run) < 0 ? STATUS_FAILURE
					       : source_prepare(&run.source, invocation, err);

	put_filters(invocation, &sink->stream);
	if (status == STATUS_OK)
		status = destination_open(&sink->destination, invocation, err) < 0
				 ? STATUS_FAILURE
				 : source_start(&run.source, invocation, &sink->stream, err);
	if (status != STATUS_OK)
		return status == STATUS_USAGE ? status : failure;

	uint64_t start_ns = monotonic_ns();

	announce_trace(invocation, &run.source);
	if (invocation->program)
		return trace_program(&run, start_ns);
	if (destination_claim(&sink->destination, err) < 0)
		return failure;
	follow(&run, start_ns);
	return sink->has_failed ? failure : STATUS_OK;
}

int run_trace(struct invocation *invocation, struct error *err)
{
	cleanup(presenter_release) struct presenter presenter;

	presenter_init(&presenter, invocation, err);
	options_add_probes(&invocation->capture, invocation->command);
	return run_trace_into(invocation, &presenter.sink);
}
