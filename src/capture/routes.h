/*
 * Probes write records with the kernel's tags. This gives them their target's number, holds
 * those of a tag that is not decided yet, and drops those that are nobody's.
 */
#pragma once

#include "base/table.h"
#include "bpf/events.h"
#include "stream/writer.h"

/* A target's number in the stream, or one of these. The compiler tells it from an enum tag. */
enum target_number {
	ROUTE_UNDECIDED,
	ROUTE_NOWHERE = INT32_MAX,
};

struct routes {
	struct stream inlet;
	struct stream *outlet;
	ARRAY(enum target_number) by_tag;
	struct table held; /* by tag */
	size_t held_size;
	/* Taken by the kernel, and neither passed on nor lost. */
	uint64_t withheld_samples;
	uint64_t overflowed;
};

void routes_init(struct routes *routes, struct stream *outlet);
enum target_number routes_get(const struct routes *routes, enum tag tag);
/* Passes on, or drops, what the tag has held. */
void routes_set(struct routes *routes, enum tag tag, enum target_number number);
/* The snapshots that are held now will not be passed on. */
void routes_end_interval(struct routes *routes);
void routes_release(struct routes *routes);
