/*
 * A thread that does nothing but empty the kernel's buffers into memory, so that a slow file or a
 * slow reader costs no events. Once that memory is full too, the kernel counts what it drops.
 */
#pragma once

#include "base/error.h"
#include "bpf/events.h"

struct ring_reader;

struct ring_reader *ring_reader_new(int ring_fd, struct error *err);
/* Another buffer to empty whenever `fd` is readable. Before the start. */
void ring_reader_also_drain(struct ring_reader *ring_reader, int fd, void (*drain)(void *context),
			    void *context);
/* Shows each event to `look` as soon as it is drained, on any thread; also earlier ones. */
void ring_reader_also_show(struct ring_reader *ring_reader,
			   void (*look)(void *context, const struct event *event), void *context);
int ring_reader_start(struct ring_reader *ring_reader, struct error *err);
void ring_reader_stop(struct ring_reader *ring_reader);
void ring_reader_free(struct ring_reader *ring_reader);

/* Readable when events are waiting. */
int ring_reader_fd(const struct ring_reader *ring_reader);
/* Takes all events so far, the ring's included. They stay valid until the next call. */
const struct event *ring_reader_take(struct ring_reader *ring_reader, const struct event **end);

static inline const struct event *event_next(const struct event *event)
{
	return (const void *)((const char *)event + event->size);
}
