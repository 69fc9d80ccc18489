#include "recording/window.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"
#include "base/ending.h"
#include "base/file.h"
#include "recording/recording.h"
#include "stream/reader.h"

static uint64_t *last_use(const struct window *window, enum record_subject kind, uint32_t number)
{
	return table_find(&window->ended, (uint32_t[]){ kind, number }, 2 * sizeof(number));
}

static void note_end(struct window *window, enum record_subject kind, uint32_t number,
		     uint64_t time_ns)
{
	*(uint64_t *)table_find_or_add(&window->ended, (uint32_t[]){ kind, number },
				       2 * sizeof(number), sizeof(time_ns)) = time_ns;
}

void window_note(struct window *window, const struct record *record)
{
	const struct target_state_record *change = record_body(record);
	const struct code_ended_record *ended = record_body(record);
	size_t size;
	const uint32_t *frames = record_tail(record, &size);
	bool is_of_waits = record_traits_of(record->type)->probes == PROBE_BIT(PROBE_OFFCPU);

	if (!window->length_ns)
		return;
	if (record->type == RECORD_TARGET_STATE && change->state == TARGET_FORGOTTEN)
		note_end(window, SUBJECT_TARGET, change->target, record->time_ns);
	if (record->type == RECORD_CODE_ENDED && ended->file)
		note_end(window, SUBJECT_FILE, ended->file, record->time_ns);
	/* A thread can sleep on in code whose file has been let go. */
	for (size_t i = 0;
	     (record->type == RECORD_CODE_ENDED || is_of_waits) && i < size / sizeof(*frames); i++)
		if (record->type == RECORD_CODE_ENDED || last_use(window, SUBJECT_FRAME, frames[i]))
			note_end(window, SUBJECT_FRAME, frames[i], record->time_ns);
}

/* With a quarter to spare, each byte is copied about four times in its life. */
bool window_is_due(const struct window *window, uint64_t end_ns, bool is_last)
{
	return window->length_ns &&
	       end_ns - window->begin_ns >
		       window->length_ns + (is_last ? 0 : window->length_ns / 4);
}

static bool has_expired(const struct window *window, const uint64_t *used_ns)
{
	return used_ns && *used_ns + LATE_USE_NS < window->begin_ns;
}

struct rewrite {
	const struct window *window;
	byte_list records, bytes;
};

static bool keep_if_needed(void *context, struct record *record)
{
	struct rewrite *rewrite = context;
	enum record_subject kind = record_traits_of(record->type)->subject;

	if (kind == SUBJECT_NONE ||
	    !has_expired(rewrite->window,
			 last_use(rewrite->window, kind, *(const uint32_t *)record_body(record))))
		format_add_record(&rewrite->records, record);
	if (format_is_chunk_full(&rewrite->records))
		format_add_chunk(&rewrite->bytes, CHUNK_DEFINITIONS, &rewrite->records);
	return true;
}

/* Writes all that comes before the chunk `first`. */
static int write_start(const struct window *window, struct recording *old, size_t first, int fd,
		       struct error *err)
{
	struct rewrite rewrite = { .window = window };
	int result = 0;

	format_add_header(&rewrite.bytes);
	for (const struct chunk *chunk = old->chunks.items;
	     !result && chunk < old->chunks.items + first; chunk++)
		if (chunk->header.kind == CHUNK_DEFINITIONS)
			result = recording_read(old, chunk, keep_if_needed, &rewrite, err);
	format_add_chunk(&rewrite.bytes, CHUNK_DEFINITIONS, &rewrite.records);
	format_add_mark(&rewrite.bytes, CHUNK_BEGIN, window->begin_ns);
	result = result ?: write_all(fd, rewrite.bytes.items, rewrite.bytes.count);
	array_free(&rewrite.records);
	array_free(&rewrite.bytes);
	return result;
}

static int copy_rest(int from, off_t at, int to)
{
	ssize_t count;

	while ((count = sendfile(to, from, &at, INT32_MAX)) > 0)
		;
	return count < 0 ? -errno : 0;
}

int window_trim(struct window *window, const char *path, int *fd, uint64_t *size, struct error *err)
{
	cleanup(recording_close) struct recording old = {};
	int result = recording_open(&old, *fd, path, err);

	if (result < 0)
		return result;

	const struct step *last = &old.steps.items[old.steps.count - 1], *first = last;

	while (first > old.steps.items && last->to_ns - first->from_ns < window->length_ns)
		first--;
	if (first == old.steps.items)
		return 0;

	cleanup_free char *real_path = realpath(path, NULL);
	/* Always the same name, so that a crash leaves no more than one. */
	cleanup_free char *new_path = must_format("%s.trimming", real_path ?: path);

	unlink(new_path);
	ending_removes(new_path);

	cleanup_fd int new = file_open(O_RDWR | O_CREAT | O_EXCL, "%s", new_path);

	window->begin_ns = first->from_ns;
	result = new < 0 ? -errno : write_start(window, &old, first[-1].end_chunk, new, err) ?: copy_rest(*fd, old.chunks.items[first[-1].end_chunk].at, new);
	if (result == 0 && (fdatasync(new) < 0 || rename(new_path, real_path ?: path) < 0))
		result = -errno;
	ending_removes(NULL);
	if (result < 0) {
		unlink(new_path);
		return error_set(err, result, "cannot write to %s: %s; %s can be read as it is",
				 new_path, strerror(-result), path);
	}
	table_for_each(uint64_t, used_ns, &window->ended)
		if (has_expired(window, used_ns))
			table_remove(&window->ended, used_ns);
	close(*fd);
	*size = lseek(new, 0, SEEK_CUR);
	*fd = take_fd(&new);
	return 0;
}

void window_release(struct window *window)
{
	table_clear(&window->ended);
}
