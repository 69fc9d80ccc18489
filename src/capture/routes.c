#include "capture/routes.h"

#include "stream/reader.h"

#define MAX_HELD_SIZE (64 << 20)

typedef ARRAY(char) held_records;

uint32_t routes_get(const struct routes *routes, uint32_t tag)
{
	return !tag			    ? ROUTE_NOWHERE
	       : tag < routes->by_tag.count ? routes->by_tag.items[tag]
					    : ROUTE_UNDECIDED;
}

static void hold(struct routes *routes, uint32_t tag, const struct record *record)
{
	/* What is in flight now would be stale in a later interval. */
	if (record->type == RECORD_OPEN_CALL &&
	    !((const struct open_call_record *)record_body(record))->has_returned)
		return;
	if (routes->held_size >= MAX_HELD_SIZE) {
		routes->overflowed++;
		return;
	}

	held_records *held = table_find_or_add(&routes->held, &tag, sizeof(tag), sizeof(*held));

	memcpy(array_extend(held, record_padded_size(record)), record, record->size);
	routes->held_size += record_padded_size(record);
	routes->withheld_samples += record->type == RECORD_SAMPLE;
}

/* The record is in the inlet's own buffer, or a held one, so it may be changed. */
static void route(void *context, const struct record *record)
{
	struct routes *routes = context;
	uint32_t *target = (uint32_t *)record_body(record);

	if (record_has_target(record)) {
		uint32_t number = routes_get(routes, *target);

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

void routes_set(struct routes *routes, uint32_t tag, uint32_t number)
{
	held_records *held = table_find(&routes->held, &tag, sizeof(tag));

	if (tag >= routes->by_tag.count)
		array_extend(&routes->by_tag, tag + 1 - routes->by_tag.count);
	routes->by_tag.items[tag] = number;
	if (!held)
		return;
	for (size_t at = 0; at < held->count;) {
		const struct record *record = (const void *)(held->items + at);

		at += record_padded_size(record);
		routes->withheld_samples -= record->type == RECORD_SAMPLE;
		route(routes, record);
	}
	routes->held_size -= held->count;
	array_free(held);
	table_remove(&routes->held, held);
}

void routes_release(struct routes *routes)
{
	table_for_each(held_records, held, &routes->held)
		array_free(held);
	table_clear(&routes->held);
	array_free(&routes->by_tag);
	stream_release(&routes->inlet);
}
