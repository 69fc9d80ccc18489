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

static struct error last_warning;

static void note_warning(const char *sentence)
{
	error_format(&last_warning, "%s", sentence);
}

int playback_run(struct playback *playback, int fd, enum grouping by)
{
	static const struct replay_choices all = { UINT32_MAX, UINT32_MAX,
						   .range = { 0, UINT64_MAX } };
	static char path[32];
	struct reader_hooks hooks = { &playback->stream, &playback->is_refused, ignore_progress };

	*playback = (struct playback){
		.archive.on_warning = note_warning,
		.catalogue.path = path,
		.sketch = sketch_blank(),
		.stream = { .consume = consume, .consumer = playback },
	};
	playback->sketch->trace.groups.by = by;
	*last_warning.message = '\0';
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int result = archive_open(&playback->archive, dup(fd), path, &playback->err);
	piece_list pieces = result ? (piece_list){} : archive_choose(&playback->archive, all.range);

	if (pieces.count)
		result = catalogue_read(&playback->catalogue, &pieces, &hooks, &playback->err)
				 ?: replay_events(&playback->catalogue, &all, &hooks,
						  &playback->err);
	array_free(&pieces);
	playback->warning = last_warning;
	return result ?: playback->is_refused ? -EBADMSG : 0;
}

void playback_release(struct playback *playback)
{
	catalogue_release(&playback->catalogue);
	archive_close(&playback->archive);
	stream_release(&playback->stream);
	sketch_free(playback->sketch);
}
