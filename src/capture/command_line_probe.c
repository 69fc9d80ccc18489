/*
 * Command lines, for --by process. The kernel sends those of processes that start. Those of the
 * living are read from /proc for each interval, since a server may rewrite its own.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/probe.h"

/* Reading one waits for the process's memory, and that can hang with the process. */
#define PATIENCE_NS (200 * NS_PER_MS)

/* Shared with the thread that reads. Whichever lets go last frees it. */
struct reading {
	ARRAY(struct command_line_event *) lines;
	size_t read_count;
	int users;
};

struct command_line_state {
	struct tracer *tracer;
	struct reading *reading;
	bool has_listed;
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	(void)err;
	((struct command_line_state *)context)->tracer = tracer;
	return 0;
}

static void put_line(struct tracer *tracer, const struct command_line_event *line)
{
	struct command_line_record record = { record_thread_from(&line->thread),
					      line->size > COMMAND_LINE_SIZE };

	stream_begin(tracer->stream, RECORD_COMMAND_LINE, trace_time(tracer, line->header.time_ns),
		     &record, sizeof(record));
	stream_add_bytes(tracer->stream, line->arguments, MIN(line->size, COMMAND_LINE_SIZE));
	stream_add_string(tracer->stream, "");
	stream_end(tracer->stream);
}

static void handle(void *context, const struct event *event)
{
	if (event->type == EVENT_COMMAND_LINE)
		put_line(((struct command_line_state *)context)->tracer, (const void *)event);
}

static void let_go(struct reading *reading)
{
	if (!reading || __atomic_sub_fetch(&reading->users, 1, __ATOMIC_ACQ_REL))
		return;
	array_for_each(line, &reading->lines)
		free(*line);
	array_free(&reading->lines);
	free(reading);
}

static void *read_lines(void *context)
{
	struct reading *reading = context;

	array_for_each(line, &reading->lines) {
		cleanup_fd int fd = file_open(O_RDONLY, "/proc/%u/cmdline", (*line)->thread.tid);
		char arguments[COMMAND_LINE_SIZE + 1];
		ssize_t size = fd < 0 ? 0 : read(fd, arguments, sizeof(arguments));

		(*line)->size = MAX(size, 0);
		memcpy((*line)->arguments, arguments, MIN((*line)->size, COMMAND_LINE_SIZE));
		__atomic_add_fetch(&reading->read_count, 1, __ATOMIC_RELEASE);
	}
	let_go(reading);
	return NULL;
}

static void note_process(void *context, const void *thread)
{
	struct command_line_state *state = context;
	struct command_line_event *line = must_new(struct command_line_event);

	line->header.time_ns = loader_now_ns(&state->tracer->loader);
	line->thread = *(const struct thread_identity *)thread;
	*array_add(&state->reading->lines) = line;
}

static size_t count_read(const struct reading *reading)
{
	return __atomic_load_n(&reading->read_count, __ATOMIC_ACQUIRE);
}

/* Waits for as long as the thread gets on. */
static void await_reader(pthread_t reader, const struct reading *reading)
{
	for (size_t before = SIZE_MAX, now; (now = count_read(reading)) != before; before = now) {
		uint64_t until_ns = monotonic_ns() + PATIENCE_NS;
		struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };

		if (pthread_clockjoin_np(reader, NULL, CLOCK_MONOTONIC, &until) == 0)
			return;
	}
	pthread_detach(reader);
}

static int list_living(void *context, bool is_last, struct error *err)
{
	struct command_line_state *state = context;
	pthread_t reader;

	(void)is_last;
	/* One thread that hangs is enough. */
	if (state->reading && count_read(state->reading) < state->reading->lines.count)
		return 0;
	let_go(state->reading);
	state->reading = must_new(struct reading);
	state->reading->users = 1;
	if (program_iterate(state->tracer->loader.bpf->progs.scope_list_threads,
			    sizeof(struct thread_identity), note_process, state, err) < 0)
		return -EIO;
	state->reading->users++;
	if ((errno = pthread_create(&reader, NULL, read_lines, state->reading))) {
		state->reading->users--;
		return error_from_errno(err, "cannot start a thread");
	}
	await_reader(reader, state->reading);

	size_t count = count_read(state->reading);

	for (size_t i = 0; i < count; i++)
		if (state->reading->lines.items[i]->size)
			put_line(state->tracer, state->reading->lines.items[i]);
	return 0;
}

/* For those that end during the first interval. */
static int list_first(void *context, struct error *err)
{
	struct command_line_state *state = context;

	if (state->has_listed)
		return 0;
	state->has_listed = true;
	return list_living(state, false, err);
}

static void release(void *context)
{
	let_go(((struct command_line_state *)context)->reading);
}

const struct probe command_line_probe = {
	.prefix = "command_line_",
	.state_size = sizeof(struct command_line_state),
	.configure = configure,
	.handle = handle,
	.poll = list_first,
	.pause = list_living,
	.release = release,
};
