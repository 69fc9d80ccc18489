/* Builds records and hands each to whoever consumes the stream. */
#pragma once

#include "base/memory.h"
#include "stream/records.h"

struct stream {
	/* The record is valid only during the call. */
	void (*consume)(void *consumer, const struct record *record);
	void *consumer;
	ARRAY(char) building;
};

/* The extras are written only for a type that has them. */
void stream_begin_with(struct stream *stream, struct record_extras extras, enum record_type type,
		       uint64_t time_ns, const void *body, size_t body_size);

static inline void stream_begin(struct stream *stream, enum record_type type, uint64_t time_ns,
				const void *body, size_t body_size)
{
	stream_begin_with(stream, (struct record_extras){}, type, time_ns, body, body_size);
}

void stream_add_bytes(struct stream *stream, const void *bytes, size_t size);
/* NULL is written as "". */
void stream_add_string(struct stream *stream, const char *string);
void stream_end(struct stream *stream);

static inline void stream_pass_on(const struct stream *stream, const struct record *record)
{
	stream->consume(stream->consumer, record);
}

void stream_put_strings(struct stream *stream, struct record_extras extras, enum record_type type,
			uint64_t time_ns, const void *body, size_t body_size,
			const char *const *strings, size_t string_count);

/* These write a whole record: a pointer to its body, then the strings of its tail. */
#define stream_put_with(stream, extras, type, time_ns, body, ...)                          \
	stream_put_strings((stream), (extras), (type), (time_ns), (body), sizeof(*(body)), \
			   (const char *[]){ NULL, ##__VA_ARGS__ } + 1,                    \
			   COUNT_OF(((const char *[]){ NULL, ##__VA_ARGS__ })) - 1)
#define stream_put(stream, ...) stream_put_with(stream, (struct record_extras){}, __VA_ARGS__)

/*
 * A sound record as this release would write it, with zeros for the fields that it lacks. That is
 * the record itself, or a copy that lasts until the stream's next use and is not consumed.
 */
const struct record *stream_widen(struct stream *stream, const struct record *record);

void stream_release(struct stream *stream);
