#include "capture/links.h"

#include <stdio.h>

void party_set_neighbour(struct record_party *party, const struct neighbour *neighbour)
{
	bool has_pod =
		neighbour->pod && *neighbour->pod && strcmp(neighbour->pod, neighbour->name) != 0;

	party->kind = neighbour->kind == TIME_BEHIND_CONTAINER ? PARTY_CONTAINER : PARTY_HOST;
	if (party->kind == PARTY_CONTAINER)
		snprintf(party->container, sizeof(party->container), "%s%s%s",
			 has_pod ? neighbour->pod : "", has_pod ? "/" : "", neighbour->name);
}

void links_put(struct links *links, enum record_type type, struct record_extras extras,
	       struct link_record record, struct link_stacks stacks)
{
	struct tracer *tracer = links->stacks->tracer;

	record.waiter.end = stacks.waiter->sample.end;
	record.facts = stacks.waiter->facts;
	record.waiter_depth = stacks.waiter->depth;
	if (stacks.party) {
		record.party.end = stacks.party->sample.end;
		record.party_depth = stacks.party->depth;
	}
	if (stacks.meanwhile) {
		record.meanwhile_end = stacks.meanwhile->sample.end;
		record.meanwhile_facts = stacks.meanwhile->facts;
	} else {
		record.meanwhile_ns = record.meanwhile_peer = 0;
	}
	stream_begin_with(tracer->stream, extras, type, trace_now(tracer), &record, sizeof(record));
	known_stack_add_frames(tracer->stream, stacks.waiter);
	known_stack_add_frames(tracer->stream, stacks.party);
	known_stack_add_frames(tracer->stream, stacks.meanwhile);
	stream_end(tracer->stream);
}

static struct record_party party_of(struct links *links, const struct known_stack *waker,
				    const struct link_ends *ends)
{
	struct record_party party = { .kind = waker->source };

	if (party.kind == PARTY_OWN && ends->cgroup)
		party_set_neighbour(&party, neighbour_names_find(&links->names, ends->cgroup));
	if (party.kind <= PARTY_KERNEL_THREAD)
		memcpy(party.comm, waker->sample.thread.comm, sizeof(party.comm));
	return party;
}

void links_put_wakes(struct links *links, const struct link_event *event)
{
	struct tracer *tracer = links->stacks->tracer;
	const struct known_stack *waker = known_stacks_use(links->stacks, event->id);
	struct link_stacks stacks = { known_stacks_use(links->stacks, event->ends.waiter_id), waker,
				      known_stacks_use(links->stacks, event->ends.meanwhile_id) };
	enum target_number number = routes_get(&tracer->routes, event->ends.tag);

	if (!event->sum.count && !event->sum.held_ns)
		return;
	if (!stacks.waiter || !waker) {
		trace_loss(tracer, "wake_without_stack", event->sum.count);
		return;
	}
	/* It may yet turn out to be outside the scope. */
	if (event->ends.cgroup && (number == ROUTE_UNDECIDED || number == ROUTE_NOWHERE))
		stacks.party = stacks.meanwhile = NULL;
	links_put(links, RECORD_WAKE, stacks.waiter->extras,
		  (struct link_record){ .waiter.thread = stacks.waiter->sample.thread,
					.party = party_of(links, waker, &event->ends),
					.total_ns = event->sum.total_ns,
					.count = event->sum.count,
					.held_ns = event->sum.held_ns,
					.handoffs = event->sum.handoffs,
					.meanwhile_ns = event->sum.meanwhile_ns,
					.meanwhile_peer = event->ends.meanwhile_peer },
		  stacks);
}
