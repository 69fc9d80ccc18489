#include "tests/unit/playback.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"

int memory_file(const void *bytes, size_t size)
{
	int fd = memfd_create("recording", 0);

	if (write_all(fd, bytes, size) < 0)
		abort();
	return fd;
}

static void consume(void *context, const struct record *record)
{
	struct playback *playback = context;
	struct sketch *sketch = playback->sketch;

	sketch->stream.consume(sketch, record);
	playback->is_refused |= sketch->progress == TRACE_BAD_RECORD;
	if (sketch->progress == TRACE_INTERVAL_ENDED && !sketch->trace.is_last_interval)
		trace_next_interval(&sketch->trace);
}

static void ignore_progress(size_t done, size_t total)
{
	if (done >= total)
		abort();
}

int playback_run(struct playback *playback, int fd, enum grouping by)
{
	*playback = (struct playback){
		.replay = { .recording = &playback->recording,
			    .stream = &playback->stream,
			    .must_stop = &playback->is_refused,
			    .on_progress = ignore_progress,
			    .probes = UINT32_MAX,
			    .topics = UINT32_MAX },
		.sketch = sketch_blank(),
		.stream = { .consume = consume, .consumer = playback },
	};
	playback->sketch->trace.groups.by = by;

	int result = recording_open(&playback->recording, fd, "it", &playback->err)
			     ?: replay_definitions(&playback->replay, &playback->err);

	if (result == 0 && replay_choose_steps(&playback->replay, 0, UINT64_MAX))
		result = replay_events(&playback->replay, &playback->err);
	return result ?: playback->is_refused ? -EBADMSG : 0;
}

void playback_release(struct playback *playback)
{
	replay_release(&playback->replay);
	recording_close(&playback->recording);
	stream_release(&playback->stream);
	sketch_free(playback->sketch);
}
