/* The user-space half of bpf/watch.bpf.c: decides whose each newly entered cgroup is. */
#pragma once

#include "capture/parts.h"
#include "capture/discovery.h"

struct watch {
	struct tracer *tracer;
	struct target_table *targets;
	struct discovery *discovery; /* NULL if nothing is watched */
	struct table undecided;	     /* by tag */
	struct parts parts;
	/* Taken from the discovery thread, and waiting for the events that came before them. */
	target_list found;
	struct error refusal;
	uint64_t looked_ns;
};

enum urgency {
	DECIDE_WHEN_SURE,
	DECIDE_FOR_INTERVAL,
	DECIDE_ALL,
};

/* Takes over the scope's parts. After the target table is installed, before anything is attached.
 */
void watch_install(struct watch *watch, struct tracer *tracer, struct target_table *targets,
		   struct scope *scope);
/* Before any event is taken from the ring reader. */
int watch_start(struct watch *watch, struct survey *survey, struct error *err);
/* After the ring reader has stopped, and before it is freed. */
void watch_release(struct watch *watch);

/* In this order, around each batch of events. */
void watch_collect(struct watch *watch, enum urgency urgency);
void watch_handle(struct watch *watch, const struct event *event);
void watch_decide(struct watch *watch, enum urgency urgency);

/* Whether some tag may be in use that has no route yet. */
static inline bool watch_has_undecided(const struct watch *watch)
{
	return table_count(&watch->undecided) || table_count(&watch->parts.sleeping);
}
