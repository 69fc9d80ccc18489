#include "stream/writer.h"

void stream_begin(struct stream *stream, enum record_type type, uint64_t time_ns, const void *body,
		  size_t body_size)
{
	struct record header = { .type = type, .body_size = body_size, .time_ns = time_ns };

	stream->building.count = 0;
	stream_add_bytes(stream, &header, sizeof(header));
	stream_add_bytes(stream, body, body_size);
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

void stream_end(struct stream *stream)
{
	struct record *record = (struct record *)stream->building.items;

	record->size = stream->building.count;
	stream->consume(stream->consumer, record);
}

void stream_put_strings(struct stream *stream, enum record_type type, uint64_t time_ns,
			const void *body, size_t body_size, const char *const *strings,
			size_t string_count)
{
	stream_begin(stream, type, time_ns, body, body_size);
	for (size_t i = 0; i < string_count; i++)
		stream_add_string(stream, strings[i]);
	stream_end(stream);
}

void stream_release(struct stream *stream)
{
	array_free(&stream->building);
}
