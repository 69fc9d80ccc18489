#include "stream/writer.h"

#include "stream/reader.h"

static void end_body(struct stream *stream, struct record_extras extras)
{
	if (record_has_thread((const struct record *)stream->building.items)) {
		stream_add_bytes(stream, &extras, sizeof(extras));
		stream_add_bytes(stream, &(uint64_t){ sizeof(extras) }, sizeof(uint64_t));
	}
	((struct record *)stream->building.items)->body_size =
		stream->building.count - sizeof(struct record);
}

static void begin_body(struct stream *stream, enum record_type type, uint64_t time_ns)
{
	stream->building.count = 0;
	stream_add_bytes(stream, &(struct record){ .type = type, .time_ns = time_ns },
			 sizeof(struct record));
}

void stream_begin_with(struct stream *stream, struct record_extras extras, enum record_type type,
		       uint64_t time_ns, const void *body, size_t body_size)
{
	begin_body(stream, type, time_ns);
	stream_add_bytes(stream, body, body_size);
	end_body(stream, extras);
}

void stream_add_bytes(struct stream *stream, const void *bytes, size_t size)
{
	if (size)
		memcpy(array_extend(&stream->building, size), bytes, size);
}

void stream_add_string(struct stream *stream, const char *string)
{
	string = string ?: "";
	stream_add_bytes(stream, string, strlen(string) + 1);
}

static const struct record *finish(struct stream *stream)
{
	struct record *record = (struct record *)stream->building.items;

	record->size = stream->building.count;
	return record;
}

void stream_end(struct stream *stream)
{
	stream->consume(stream->consumer, finish(stream));
}

void stream_put_strings(struct stream *stream, struct record_extras extras, enum record_type type,
			uint64_t time_ns, const void *body, size_t body_size,
			const char *const *strings, size_t string_count)
{
	stream_begin_with(stream, extras, type, time_ns, body, body_size);
	for (size_t i = 0; i < string_count; i++)
		stream_add_string(stream, strings[i]);
	stream_end(stream);
}

const struct record *stream_widen(struct stream *stream, const struct record *record)
{
	size_t own_size = record_own_size(record), tail_size;
	size_t wanted_size = record_traits_of(record->type)->body_size;
	const void *tail = record_tail(record, &tail_size);

	if (own_size >= wanted_size)
		return record;
	begin_body(stream, record->type, record->time_ns);
	memcpy(array_extend(&stream->building, wanted_size), record_body(record), own_size);
	end_body(stream, record_extras(record));
	stream_add_bytes(stream, tail, tail_size);
	return finish(stream);
}

void stream_release(struct stream *stream)
{
	array_free(&stream->building);
}
