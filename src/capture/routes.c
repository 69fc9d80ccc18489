#include "capture/routes.h"

#include "stream/reader.h"

#define MAX_HELD_SIZE (64 << 20)

struct held {
	ARRAY(char) records;
	/* So many bytes at their start are of intervals that have ended. */
	size_t stale_size;
};

enum target_number routes_get(const struct routes *routes, enum tag tag)
{
	return !tag			    ? ROUTE_NOWHERE
	       : tag < routes->by_tag.count ? routes->by_tag.items[tag]
					    : ROUTE_UNDECIDED;
}

static void hold(struct routes *routes, enum tag tag, const struct record *record)
{
	if (routes->held_size >= MAX_HELD_SIZE) {
		routes->overflowed++;
		return;
	}

	struct held *held = table_find_or_add(&routes->held, &tag, sizeof(tag), sizeof(*held));

	memcpy(array_extend(&held->records, record_padded_size(record)), record, record->size);
	routes->held_size += record_padded_size(record);
	routes->withheld_samples += record->type == RECORD_SAMPLE;
}

/* The record is in the inlet's own buffer, or a held one, so it may be changed. */
static void route(void *context, const struct record *record)
{
	struct routes *routes = context;
	uint32_t *target = (uint32_t *)record_body(record);

	if (record_has_target(record)) {
		enum target_number number = routes_get(routes, *target);

		if (number == ROUTE_UNDECIDED) {
			hold(routes, *target, record);
			return;
		}
		if (number == ROUTE_NOWHERE) {
			routes->withheld_samples += record->type == RECORD_SAMPLE;
			return;
		}
		*target = number;
	}
	routes->outlet->consume(routes->outlet->consumer, record);
}

void routes_init(struct routes *routes, struct stream *outlet)
{
	*routes = (struct routes){ .inlet = { .consume = route, .consumer = routes },
				   .outlet = outlet };
}

void routes_set(struct routes *routes, enum tag tag, enum target_number number)
{
	struct held *held = table_find(&routes->held, &tag, sizeof(tag));

	if (tag >= routes->by_tag.count)
		array_extend(&routes->by_tag, tag + 1 - routes->by_tag.count);
	routes->by_tag.items[tag] = number;
	if (!held)
		return;
	for (size_t at = 0; at < held->records.count;) {
		struct record *record = (void *)(held->records.items + at);

		routes->withheld_samples -= record->type == RECORD_SAMPLE;
		if (at >= held->stale_size || record_outlast_interval(record))
			route(routes, record);
		at += record_padded_size(record);
	}
	routes->held_size -= held->records.count;
	array_free(&held->records);
	table_remove(&routes->held, held);
}

void routes_end_interval(struct routes *routes)
{
	table_for_each(struct held, held, &routes->held)
		held->stale_size = held->records.count;
}

void routes_release(struct routes *routes)
{
	table_for_each(struct held, held, &routes->held)
		array_free(&held->records);
	table_clear(&routes->held);
	array_free(&routes->by_tag);
	stream_release(&routes->inlet);
}
