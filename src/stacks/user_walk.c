#include "stacks/user_walk.h"

#include "stacks/jit_runtimes.h"
#include "stacks/script_jit.h"
#include "unwind/step.h"

#define MIN_BROKEN_JIT_WALKS 5
#define MAX_BROKEN_JIT_PERCENT 20

static const __u64 *user_frames_of(const struct stack_event *event)
{
	return (const __u64 *)(event + 1) + event->kernel_frames;
}

static const struct stack_copy *copy_of(const struct stack_event *event)
{
	return (const void *)(user_frames_of(event) + event->user_frames);
}

uint64_t user_walk_leaf(const struct stack_event *event)
{
	return event->user_frames ? user_frames_of(event)[0] & ~PLACE_MARKS
				  : cursor_place(&copy_of(event)->cursor);
}

/* NULL for JIT code. */
static struct code_file *file_of(struct user_walk *walk, struct process *process,
				 struct mapping *mapping, uint64_t time_ns)
{
	struct code_file *file =
		mapping->is_assembly
			? NULL
			: code_files_get_unless_generated(walk->files, process, mapping, time_ns);

	if (file)
		mapping->content = code_files_content(walk->files, file);
	return file;
}

static void find_jit_rule(struct user_walk *walk, struct process *process,
			  const struct stack_event *event, const struct cursor *cursor,
			  struct rule *rule)
{
	if (!process->has_known_jit)
		process->has_frameless_jit =
			UNWIND_X86 && jit_runtime_of_process(&process->space)->has_frameless_code;
	process->has_known_jit = true;
	if (process->has_frameless_jit)
		address_rules_find(&walk->addresses, process, event, cursor, rule);
	else
		script_jit_find_rule(&process->interpreter, cursor, copy_of(event), rule);
}

static void add_place(struct user_walk *walk, uint64_t address)
{
	array_add(&walk->places)->address = address;
}

/* Returns whether to go on. */
static bool add_walked(struct user_walk *walk, uint64_t marked)
{
	if (marked & PLACE_HAS_NO_RULES)
		script_places_add(&walk->script, &walk->places, marked, NULL);
	else
		add_place(walk, marked);
	return !walk->script.has_ended;
}

static enum stack_end finish_from_copy(struct user_walk *walk, struct process *process,
				       const struct stack_event *event)
{
	const struct stack_copy *copy = copy_of(event);
	struct cursor cursor = copy->cursor;
	struct interpreter *interpreter = &process->interpreter;
	struct rule jit_rule;

	while (walk->places.count < MAX_USER_FRAMES) {
		uint64_t place = cursor_place(&cursor);
		struct mapping *mapping = address_space_find(&process->space, place);

		if (!mapping)
			return STACK_UNKNOWN_CODE;

		struct code_file *file = file_of(walk, process, mapping, event->header.time_ns);
		uint64_t offset = mapping_offset_of(mapping, place);

		if (!file)
			find_jit_rule(walk, process, event, &cursor, &jit_rule);
		if (walk->mode == UNWIND_AUTO && (file || !script_jit_is_undecided(interpreter)))
			kernel_mappings_add(&walk->mappings, process, mapping, file, place);
		if (walk->mode == UNWIND_AUTO && file)
			rule_pages_want(&walk->pages, file, offset, &event->header);
		walk->has_missed_rules |= !rule_cache_find(&walk->rules, file, offset);

		const struct rule *rule =
			file ? rule_cache_get(&walk->rules, file, offset) : &jit_rule;
		bool is_trampoline = rule->kind == RULE_SIGNAL && place + 1 < mapping->range.end;
		const struct script_bridge *bridge = NULL;

		if (rule->kind == RULE_FRAME_POINTER)
			bridge = script_places_add(&walk->script, &walk->places, place, &cursor);
		else
			add_place(walk, is_trampoline ? cursor.registers[REGISTER_IP] : place);
		if (walk->script.has_ended)
			return STACK_NO_SCRIPT_FRAMES;
		if (bridge) {
			cursor_cross_bridge(&cursor, bridge);
			continue;
		}
		switch (step_to_caller(&cursor, rule, copy)) {
		case STEP_TAKEN:
			break;
		case STEP_WAS_FIRST_FRAME:
			return STACK_WHOLE;
		case STEP_HAS_NO_RULE:
			return STACK_NO_UNWIND_DATA;
		case STEP_UNREADABLE:
			return rule->kind == RULE_FRAME_POINTER ? STACK_NO_UNWIND_DATA
								: STACK_UNREADABLE;
		}
	}
	return STACK_TOO_DEEP;
}

/* Returns STACK_WHOLE if the kernel walked by the mappings that the process really had. */
static enum stack_end check_walked(struct user_walk *walk, struct process *process,
				   const struct stack_event *event)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < event->user_frames; i++) {
		uint64_t place = user_frames_of(event)[i] & ~PLACE_MARKS;
		struct mapping *mapping = address_space_find(&process->space, place);

		if (!mapping)
			return STACK_UNKNOWN_CODE;

		struct code_file *file = file_of(walk, process, mapping, event->header.time_ns);
		struct code_range range = kernel_range_of(process, mapping, file);

		if (file)
			rule_pages_note_use(&walk->pages, file, mapping_offset_of(mapping, place));
		hash = hash_range(hash, range.file, range.bias);
	}
	return hash == event->ranges_hash ? STACK_WHOLE : STACK_CODE_REPLACED;
}

/* A frame pointer that was none leads to addresses that are not code. */
static enum stack_end take_frame_pointers(struct user_walk *walk, struct process *process,
					  const struct stack_event *event)
{
	for (size_t i = 0; i < event->user_frames; i++) {
		uint64_t place = user_frames_of(event)[i] & ~PLACE_MARKS;
		struct mapping *mapping = address_space_find(&process->space, place);

		if (!mapping || !add_walked(walk, user_frames_of(event)[i]))
			break;
		/* Only the outermost frame's rule is needed, to say whether it is the first. */
		if (i + 1 == event->user_frames &&
		    rule_cache_get(&walk->rules,
				   file_of(walk, process, mapping, event->header.time_ns),
				   mapping_offset_of(mapping, place))
				    ->kind == RULE_FIRST_FRAME)
			return STACK_WHOLE;
	}
	return event->end == WALK_TOO_DEEP ? STACK_TOO_DEEP : STACK_NO_FRAME_POINTER;
}

static enum stack_end run(struct user_walk *walk, struct process *process,
			  const struct stack_event *event)
{
	static const enum stack_end ends[] = {
		[WALK_WHOLE] = STACK_WHOLE,
		[WALK_NO_RULE] = STACK_NO_UNWIND_DATA,
		[WALK_UNREADABLE] = STACK_UNREADABLE,
		[WALK_TOO_DEEP] = STACK_TOO_DEEP,
		[WALK_NO_ROOM_FOR_COPY] = STACK_RING_FULL,
		[WALK_32_BIT] = STACK_32_BIT,
	};

	if (event->end == WALK_NO_ROOM_FOR_COPY || event->end == WALK_32_BIT)
		return ends[event->end];
	if (walk->mode == UNWIND_FRAME_POINTER && event->end != WALK_COPIED)
		return take_frame_pointers(walk, process, event);

	enum stack_end verdict = check_walked(walk, process, event);

	if (verdict != STACK_WHOLE) {
		kernel_mappings_correct(&walk->mappings, process);
		return verdict;
	}
	for (size_t i = 0; i < event->user_frames; i++)
		if (!add_walked(walk, user_frames_of(event)[i]))
			return STACK_NO_SCRIPT_FRAMES;
	return event->end == WALK_COPIED ? finish_from_copy(walk, process, event)
					 : ends[event->end];
}

static bool is_jit(const struct process *process, uint64_t place)
{
	const struct mapping *mapping = address_space_find(&process->space, place);

	return mapping && mapping_has_no_rules(mapping);
}

/*
 * A JIT that keeps no frame pointers often leaves an outer frame's in the register, and the walk
 * then skips callers without breaking. So once many have broken, none is believed.
 */
static enum stack_end judge_jit(struct user_walk *walk, struct process *process, enum stack_end end)
{
	size_t count = walk->places.count, first = 0;

	while (first < count && !is_jit(process, walk->places.items[first].address))
		first++;
	if (first == count)
		return end;
	if (process->interpreter.jit_row.kind) {
		/* A zero in place of its return address means that its frame had another shape. */
		if (end == STACK_WHOLE && is_jit(process, walk->places.items[count - 1].address))
			return STACK_NO_UNWIND_DATA;
		if (end == STACK_WHOLE)
			script_jit_note_caller(&process->interpreter,
					       walk->places.items[first + 1].address);
		return end;
	}
	process->jit_walks++;
	if ((end == STACK_NO_UNWIND_DATA || end == STACK_UNKNOWN_CODE || end == STACK_UNREADABLE) &&
	    is_jit(process, walk->places.items[count - 1].address)) {
		process->broken_jit_walks++;
		end = STACK_NO_JIT_FRAME_POINTER;
	}
	if (process->broken_jit_walks < MIN_BROKEN_JIT_WALKS ||
	    process->broken_jit_walks * 100 < process->jit_walks * MAX_BROKEN_JIT_PERCENT)
		return end;
	walk->places.count = first + 1;
	return STACK_NO_JIT_FRAME_POINTER;
}

enum stack_end user_walk_run(struct user_walk *walk, struct process *process,
			     const struct stack_event *event)
{
	walk->places.count = 0;
	walk->script =
		(struct script_places){ walk->script.stacks, process, event, .script = NULL };

	enum stack_end end = run(walk, process, event);
	const struct script_calls *script = walk->script.script;

	if (!script)
		end = judge_jit(walk, process, end);
	else if (walk->script.has_gap)
		end = script->end == SCRIPT_TOO_DEEP ? STACK_TOO_DEEP : STACK_NO_SCRIPT_FRAMES;

	/* Waits can come by the thousand each second, and each is copied until then. */
	if (event->header.type != EVENT_SAMPLE)
		rule_pages_fill(&walk->pages);
	kernel_mappings_publish(&walk->mappings, process, &event->process);
	/* Whatever else went wrong, that is where the thread was. */
	if (!walk->places.count)
		add_place(walk, user_walk_leaf(event));
	return end;
}

/* A trial walk, which only finds out what the real one will ask. */
struct trial {
	const struct stack_copy *copy;
	const struct process *process;
	struct cursor cursor;
	size_t depth;
	bool has_asked;
};

/* Returns true if it stops at a rule that is now wanted, and false if it is over. */
static bool advance_trial(struct user_walk *walk, struct trial *trial)
{
	for (; trial->depth < MAX_USER_FRAMES; trial->depth++) {
		uint64_t place = cursor_place(&trial->cursor);
		const struct mapping *mapping = address_space_find(&trial->process->space, place);
		struct code_file *file =
			mapping ? code_files_find(walk->files, mapping->file) : NULL;

		if (mapping && mapping_has_no_rules(mapping))
			file = NULL;
		else if (!file)
			return false;
		else
			code_files_content(walk->files, file);

		uint64_t offset = mapping_offset_of(mapping, place);
		const struct rule *rule = rule_cache_find(&walk->rules, file, offset);

		if (!rule && !trial->has_asked) {
			rule_cache_want(&walk->rules, file, offset);
			return trial->has_asked = true;
		}
		trial->has_asked = false;
		if (!rule || step_to_caller(&trial->cursor, rule, trial->copy) != STEP_TAKEN)
			return false;
	}
	return false;
}

void user_walk_prepare(struct user_walk *walk, const struct processes *processes,
		       const struct stack_event *const *events, size_t count)
{
	ARRAY(struct trial) trials = {};

	for (size_t i = 0; i < count; i++) {
		const struct process *process = processes_find(processes, events[i]->thread.pid);

		if (process && events[i]->end == WALK_COPIED)
			*array_add(&trials) =
				(struct trial){ .copy = copy_of(events[i]),
						.process = process,
						.cursor = copy_of(events[i])->cursor };
	}
	while (trials.count) {
		for (size_t i = trials.count; i-- > 0;)
			if (!advance_trial(walk, &trials.items[i]))
				trials.items[i] = trials.items[--trials.count];
		rule_cache_ask(&walk->rules);
	}
	array_free(&trials);
}

void user_walk_forget_file(struct user_walk *walk, const struct code_file *file)
{
	rule_pages_forget_file(&walk->pages, file);
	rule_cache_forget_file(&walk->rules, file);
}
