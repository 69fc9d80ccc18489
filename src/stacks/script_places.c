#include "stacks/script_places.h"

#include <sys/param.h>

/* The index after the next frame of the thread's own stack; or 0. */
static size_t end_of_frame(const struct script_calls *script, size_t first, size_t limit)
{
	for (size_t i = first; i < MIN(limit, script->calls.count); i++)
		if (script->calls.items[i].flags & SCRIPT_ON_STACK)
			return i + 1;
	return 0;
}

static const struct script_bridge *find_bridge(struct script_places *finder, uint64_t address,
					       const struct cursor *cursor)
{
	for (size_t i = finder->next_bridge; i < finder->script->bridges.count; i++) {
		const struct script_bridge *bridge = &finder->script->bridges.items[i];

		if (cursor ? cursor_is_at_bridge(cursor, bridge) : address & PLACE_IS_BRIDGED) {
			finder->next_bridge = i + 1;
			return bridge;
		}
	}
	return NULL;
}

static void cross(struct script_places *finder, walked_list *places,
		  const struct script_bridge *bridge)
{
	size_t first = bridge->first_frame, end;

	for (; (end = end_of_frame(finder->script, first, bridge->end_frame)); first = end) {
		struct walked_place *place = first == bridge->first_frame
						     ? &places->items[places->count - 1]
						     : array_add(places);

		*place = (struct walked_place){
			place->address ?: finder->script->calls.items[end - 1].place, first, end
		};
	}
	finder->has_gap |= finder->has_ended = !bridge->exit_ip;
}

/* A walk that began in native code has the right first frame, but not that frame's own place. */
static bool is_same_frame(const struct script_calls *script, size_t first, size_t end,
			  uint64_t address, const struct cursor *cursor)
{
	const struct script_call *call = &script->calls.items[end - 1];

	if (!cursor)
		return call->place == address;
	return call->frame_key == script_frame_key(cursor->registers[REGISTER_FP]) &&
	       (call->place == address ||
		(!first && (end == script->calls.count || call[1].frame_key != call->frame_key)));
}

static bool match(struct script_places *finder, struct walked_place *place,
		  const struct cursor *cursor)
{
	for (size_t first = finder->next_call, end;
	     (end = end_of_frame(finder->script, first, SIZE_MAX)); first = end) {
		if (is_same_frame(finder->script, first, end, place->address, cursor)) {
			*place = (struct walked_place){ place->address, first, end };
			finder->next_call = end;
			return true;
		}
	}
	return false;
}

const struct script_bridge *script_places_add(struct script_places *finder, walked_list *places,
					      uint64_t address, const struct cursor *cursor)
{
	const struct interpreter *interpreter = &finder->process->interpreter;
	struct walked_place *place = array_add(places);

	place->address = address & ~PLACE_MARKS;

	const struct mapping *mapping = address_space_find(&finder->process->space, place->address);

	if (!interpreter->runtime || !interpreter->runtime->shares_stack || !mapping ||
	    (mapping->kind != MAPPING_ANONYMOUS &&
	     (interpreter->runtime->needs_bridges || mapping->file != interpreter->file)))
		return NULL;
	if (!finder->script)
		finder->script = script_stacks_find(finder->stacks, finder->process, finder->event,
						    SCRIPT_RUNS, cursor);

	const struct script_bridge *bridge = find_bridge(finder, address, cursor);

	if (bridge) {
		cross(finder, places, bridge);
	} else if (interpreter->runtime->needs_bridges || !match(finder, place, cursor)) {
		finder->has_gap = true;
		finder->has_ended = interpreter->runtime->needs_bridges;
	}
	return bridge;
}

static void add_functions(merged_list *merged, const struct script_call *first,
			  const struct script_call *end)
{
	while (end-- > first)
		if (end->look)
			array_add(merged)->script_frame = end->look->frame;
}

/* In generated code a function stands in for its place, so that a perf map can still name that. */
static void merge_place(const struct script_places *finder, const struct walked_place *walked,
			struct place *place, merged_list *merged)
{
	const struct script_runtime *runtime = finder->process->interpreter.runtime;
	const struct script_call *first = &finder->script->calls.items[walked->first_call];
	const struct script_call *end = &finder->script->calls.items[walked->end_call];

	if (place->kind != FRAME_JIT) {
		place->role = FRAME_IS_HELPER;
		place->language = runtime->language;
		add_functions(merged, first, end);
		array_add(merged)->place = place;
		return;
	}
	if (end[-1].flags & SCRIPT_INTERPRETED && runtime->interpreter_name)
		place->stand_in = script_names_define(
			&finder->stacks->names, runtime,
			&(struct script_function){ (char *)runtime->interpreter_name, "",
						   .is_stub = true },
			0, finder->event->header.time_ns);
	else
		place->stand_in = (--end)->look;
	array_add(merged)->place = place;
	add_functions(merged, first, end);
}

void script_places_merge(const struct script_places *finder, const walked_list *walked,
			 place_list *places, merged_list *merged)
{
	merged->count = 0;
	for (size_t i = 0; i < places->count; i++) {
		const struct walked_place *place = &walked->items[walked->count - 1 - i];

		if (place->first_call == place->end_call)
			array_add(merged)->place = &places->items[i];
		else
			merge_place(finder, place, &places->items[i], merged);
	}
}
