#pragma once

#include "base/memory.h"
#include "bpf/events.h"
#include "stream/records.h"

struct stack {
	ARRAY(uint32_t) frames; /* outermost first */
	enum stack_end end;
	/* For a waker: what the kernel's frames say that it is. PARTY_OWN stands for any thread. */
	enum party_kind source;
	bool was_copied;
	/* It could not wait for the worker, and has one unknown frame in place of the program's. */
	bool is_cut_short;
};

/* The events that are a struct stack_event. */
static inline bool event_has_stack(const struct event *event)
{
	return event->type == EVENT_SAMPLE || event->type == EVENT_SLOW_CALL ||
	       event->type == EVENT_WAIT_STACK || event->type == EVENT_WAKER_STACK;
}

/* The events that tell of a later stack's script frames. */
static inline bool event_is_of_script(const struct event *event)
{
	return event->type == EVENT_SCRIPT_CODE || event->type == EVENT_SCRIPT_STACK;
}

/* Both of those, and the events that refer to an earlier stack and so must not overtake it. */
static inline bool event_needs_stack(const struct event *event)
{
	return event_has_stack(event) || event_is_of_script(event) || event->type == EVENT_WAITS ||
	       event->type == EVENT_LINK;
}
