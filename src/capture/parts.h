/*
 * Tells apart the containers inside wider targets, for --by container. Such a container is a part,
 * and the wider target is its whole. The kernel is told of every container, since only it knows
 * whose threads are in a whole. A part sleeps, unnamed in the stream, until a whole claims it.
 */
#pragma once

#include "capture/target_table.h"

struct parts {
	struct tracer *tracer;
	struct target_table *targets;
	struct table sleeping; /* by tag */
	uint64_t claim_count;  /* the kernel's, when they were last looked at */
	uint64_t swept_ns;
	bool has_news;
};

/* Takes over `target`. `is_late`: it ran for a while before the kernel told it apart. */
void parts_add(struct parts *parts, struct target *target, bool is_late);
/* Makes targets of those that were claimed, and lets go of those that have ended. */
void parts_update(struct parts *parts);
/* The number for the results of the part `tag`, which is woken if need be; or else `whole`. */
enum target_number parts_route(struct parts *parts, enum tag tag, enum target_number whole);
void parts_release(struct parts *parts);
