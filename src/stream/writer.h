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

void stream_begin(struct stream *stream, enum record_type type, uint64_t time_ns, const void *body,
		  size_t body_size);
void stream_add_bytes(struct stream *stream, const void *bytes, size_t size);
/* NULL is written as "". */
void stream_add_string(struct stream *stream, const char *string);
void stream_end(struct stream *stream);

void stream_put_strings(struct stream *stream, enum record_type type, uint64_t time_ns,
			const void *body, size_t body_size, const char *const *strings,
			size_t string_count);

/* Writes a whole record: a pointer to its body, then the strings of its tail. */
#define stream_put(stream, type, time_ns, body, ...)                             \
	stream_put_strings((stream), (type), (time_ns), (body), sizeof(*(body)), \
			   (const char *[]){ NULL, ##__VA_ARGS__ } + 1,          \
			   COUNT_OF(((const char *[]){ NULL, ##__VA_ARGS__ })) - 1)

void stream_release(struct stream *stream);
