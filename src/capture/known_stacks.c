#include "capture/known_stacks.h"

/*
 * The kernel forgets a stack after one idle round, and may just then have found it. The sums of one
 * more round may be on their way.
 */
#define KEPT_ROUNDS 4

void known_stacks_add(struct known_stacks *stacks, const struct stack_event *event)
{
	struct tracer *tracer = stacks->tracer;

	if (known_stacks_use(stacks, event->wait.id))
		return;

	const struct stack *stack = stacks_resolve(tracer->stacks, event);
	size_t size = stack->frames.count * sizeof(*stack->frames.items);
	struct known_stack *known = table_add(&stacks->by_id, &event->wait.id,
					      sizeof(event->wait.id), sizeof(*known) + size);

	*known = (struct known_stack){ .sample = { record_thread_as_of(tracer, &event->thread,
								       event->header.time_ns),
						   stack->end, stack->was_copied },
				       .extras = extras_of(tracer, &event->thread),
				       .facts = event->wait.facts,
				       .used_in_round = tracer->loader.live->flush_round,
				       .source = stack->source,
				       .is_cut_short = stack->is_cut_short,
				       .depth = stack->frames.count };
	if (size)
		memcpy(known->frames, stack->frames.items, size);
}

const struct known_stack *known_stacks_use(struct known_stacks *stacks, uint64_t id)
{
	struct known_stack *known = table_find(&stacks->by_id, &id, sizeof(id));

	if (known)
		known->used_in_round = stacks->tracer->loader.live->flush_round;
	return known;
}

void known_stacks_sweep(struct known_stacks *stacks)
{
	if (stacks_are_behind(stacks->tracer->stacks))
		return;
	table_for_each(struct known_stack, known, &stacks->by_id)
		if (known->used_in_round + KEPT_ROUNDS < stacks->tracer->loader.live->flush_round)
			table_remove(&stacks->by_id, known);
}

void known_stack_add_frames(struct stream *stream, const struct known_stack *known)
{
	if (known)
		stream_add_bytes(stream, known->frames, known->depth * sizeof(*known->frames));
}
