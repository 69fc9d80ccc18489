/*
 * A thread that does nothing but empty the kernel's buffers into memory, so that a slow file or a
 * slow reader costs no events. Once that memory is full too, the kernel counts what it drops.
 */
#pragma once

#include "base/error.h"
#include "bpf/events.h"

struct pump;

struct pump *pump_new(int ring_fd, struct error *err);
/* Another buffer to empty whenever `fd` is readable. Before pump_start(). */
void pump_also_drain(struct pump *pump, int fd, void (*drain)(void *context), void *context);
/* Shows each event to `look` as soon as it is drained, on any thread. Before pump_start(). */
void pump_also_show(struct pump *pump, void (*look)(void *context, const struct event *event),
		    void *context);
int pump_start(struct pump *pump, struct error *err);
void pump_stop(struct pump *pump);
void pump_free(struct pump *pump);

/* Readable when events are waiting. */
int pump_fd(const struct pump *pump);
/* Takes all events so far, the ring's included. They stay valid until the next call. */
const struct event *pump_take(struct pump *pump, const struct event **end);

static inline const struct event *event_next(const struct event *event)
{
	return (const void *)((const char *)event + event->size);
}
