#include "recording/recorder.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "stream/reader.h"

/* Definitions go first, since the events may use them. */
static void pack(struct recorder *recorder)
{
	if (!recorder->size && !recorder->unwritten.count)
		format_add_header(&recorder->unwritten);
	format_add_chunk(&recorder->unwritten, CHUNK_DEFINITIONS, &recorder->definitions);
	format_add_chunk(&recorder->unwritten, CHUNK_EVENTS, &recorder->events);
}

static int write_out(struct recorder *recorder, struct error *err)
{
	int result = write_all(recorder->fd, recorder->unwritten.items, recorder->unwritten.count);

	recorder->size += recorder->unwritten.count;
	recorder->unwritten.count = 0;
	if (result < 0)
		return error_set(
			err, result, "cannot write to %s: %s; its first %.1f s can be read",
			recorder->path, strerror(-result),
			(double)(recorder->end_ns - recorder->window.begin_ns) / NS_PER_SECOND);
	return 0;
}

static int end_interval(struct recorder *recorder, uint64_t time_ns, bool is_last,
			struct error *err)
{
	int result = 0;

	pack(recorder);
	format_add_mark(&recorder->unwritten, CHUNK_INTERVAL_END, time_ns);
	recorder->is_full = recorder->max_size && recorder->size + recorder->unwritten.count +
								  sizeof(struct chunk_header) >
							  recorder->max_size;
	if (recorder->is_full && !recorder->size)
		return error_set(
			err, -EFBIG,
			"the first interval takes %zu bytes, which is more than --max-size",
			recorder->unwritten.count);
	if (recorder->is_full)
		recorder->unwritten.count = 0;
	else if ((result = write_out(recorder, err)) == 0)
		recorder->end_ns = time_ns;
	is_last |= recorder->is_full;
	if (result == 0 && window_is_due(&recorder->window, recorder->end_ns, is_last))
		result = window_trim(&recorder->window, recorder->path, &recorder->fd,
				     &recorder->size, err);
	if (result < 0 || !is_last)
		return result;
	format_add_mark(&recorder->unwritten, CHUNK_END, recorder->end_ns);
	return write_out(recorder, err);
}

int recorder_add(struct recorder *recorder, const struct record *record, struct error *err)
{
	if (recorder->is_full)
		return 0;
	if (record->type == RECORD_INTERVAL)
		return end_interval(recorder, record->time_ns,
				    ((const struct interval_record *)record_body(record))->is_last,
				    err);
	window_note(&recorder->window, record);
	if (record_role(record) == ROLE_SIGNAL)
		return 0;

	byte_list *records =
		record_role(record) == ROLE_DEFINITION ? &recorder->definitions : &recorder->events;

	format_add_record(records, record);
	if (format_is_chunk_full(records))
		pack(recorder);
	return 0;
}

void recorder_release(struct recorder *recorder)
{
	window_release(&recorder->window);
	array_free(&recorder->definitions);
	array_free(&recorder->events);
	array_free(&recorder->unwritten);
}
