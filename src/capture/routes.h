/*
 * Probes write records with the kernel's tags. This gives them their target's number, holds
 * those of a tag that is not decided yet, and drops those that are nobody's.
 */
#pragma once

#include "base/table.h"
#include "stream/writer.h"

#define ROUTE_UNDECIDED 0
#define ROUTE_NOWHERE UINT32_MAX

struct routes {
	struct stream inlet;
	struct stream *outlet;
	ARRAY(uint32_t) by_tag;
	struct table held; /* by tag */
	size_t held_size;
	/* Taken by the kernel, and neither passed on nor lost. */
	uint64_t withheld_samples;
	uint64_t overflowed;
};

void routes_init(struct routes *routes, struct stream *outlet);
uint32_t routes_get(const struct routes *routes, uint32_t tag);
/* Passes on, or drops, what the tag has held. */
void routes_set(struct routes *routes, uint32_t tag, uint32_t number);
/* The snapshots that are held now will not be passed on. */
void routes_end_interval(struct routes *routes);
void routes_release(struct routes *routes);
