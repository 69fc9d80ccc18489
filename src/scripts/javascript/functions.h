/* V8's objects, as far as a function's name and place need them. The collector may be moving them.
 */
#pragma once

#include "scripts/javascript/layout.h"
#include "scripts/shared/stack_steps.h"

#define V8_NO_TYPE 0xffff
#define V8_TYPE_AT 12
#define V8_LENGTH_AT 8
#define V8_ITEMS_AT 16

#define V8_FIRST_NON_STRING 128
#define V8_STRING_SHAPE 7
#define V8_STRING_IS_ONE_BYTE 8
#define V8_STRING_IS_UNCACHED 16
#define V8_STRING_LENGTH_AT 12
/* What follows the length: its characters, or two words that say where they are. */
#define V8_STRING_FIRST_AT 16
#define V8_STRING_SECOND_AT 24

enum v8_string_shape {
	V8_PLAIN = 0,
	V8_JOINED = 1,
	V8_EXTERNAL = 2,
	V8_SLICE = 3,
	V8_ALIAS = 5
};

#define V8_SCOPE_LOCALS_AT 24
#define V8_SCOPE_MAX_LISTED_LOCALS 75
#define V8_SCOPE_HAS_NAME (3 << 12)
#define V8_SCOPE_HAS_INFERRED_NAME (1 << 14)
/* With fewer fields than this before its variables, a scope has its positions after its names. */
#define V8_SCOPE_FIELDS_WITH_POSITIONS 5
#define V8_SCOPE_POSITIONS_AT 32
#define V8_SCRIPT_LINES_BEFORE_AT 24
#define V8_SCRIPT_ID_AT 64
#define V8_DEBUG_INFO_SCRIPT_AT 24

struct __attribute__((may_alias)) v8_state {
	/* Of the last object that v8_object() has found. */
	__u64 type;
	/* Of the last string that v8_find_text() has found. */
	__u64 text, length, width, holder;
	/* Where the search of a table of positions stands. */
	__u64 next, end, offset, wanted_offset, position, next_position;
	__u64 deopt;
	__u64 stream;
};
_Static_assert(sizeof(struct v8_state) <= sizeof((struct script_walk){}.state), "fits");

#define v8_layout(walk) script_layout(walk, v8_layout)
#define v8_state(walk) script_state(walk, v8_state)
#define v8_is(walk, name) (v8_layout(walk)->is.name)

/* A small integer is in the upper half of its word. */
SHARED_INLINE __s64 v8_integer(struct script_walk *walk, __u64 address)
{
	return (__s64)script_word(walk, address) >> 32;
}

/* The address of the object that a word refers to, or 0. Sets the state's `type`. */
SCRIPT_FUNCTION v8_object(struct script_walk *walk, __u64 word)
{
	if (!walk)
		return 0;
	v8_state(walk)->type = V8_NO_TYPE;
	if (word % 2 == 0 || word % WORD_SIZE > 3)
		return 0;

	__u64 object = word & -(__u64)WORD_SIZE, map = script_word(walk, object);

	/* An object that has been moved has its new address in place of its map. */
	if (map % WORD_SIZE == 0)
		map = script_word(walk, object = map);
	if (map % WORD_SIZE != 1)
		return 0;
	v8_state(walk)->type = script_read(walk, map - 1 + V8_TYPE_AT, 2);
	return object;
}

SHARED_INLINE __u64 v8_object_at(struct script_walk *walk, __u64 address)
{
	return v8_object(walk, script_word(walk, address));
}

SHARED_INLINE __u64 v8_typed_at(struct script_walk *walk, __u64 address, __u64 type)
{
	__u64 object = v8_object_at(walk, address);

	return v8_state(walk)->type == type ? object : 0;
}

/* Returns whether the characters are elsewhere still, in the state's `holder`. */
SHARED_INLINE _Bool v8_follow_string(struct script_walk *walk)
{
	struct v8_state *state = v8_state(walk);
	__u64 string = state->holder, shape = state->type & V8_STRING_SHAPE;

	state->width = state->type & V8_STRING_IS_ONE_BYTE ? 1 : 2;
	if (state->type >= V8_FIRST_NON_STRING ||
	    (shape == V8_EXTERNAL && state->type & V8_STRING_IS_UNCACHED)) {
		state->length = 0;
		return 0;
	}
	if (shape == V8_PLAIN || shape == V8_EXTERNAL) {
		state->text = state->text * state->width +
			      (shape == V8_PLAIN ? string + V8_STRING_FIRST_AT
						 : script_word(walk, string + V8_STRING_SECOND_AT));
		return 0;
	}
	if (shape == V8_SLICE)
		state->text += v8_integer(walk, string + V8_STRING_SECOND_AT);
	state->holder = v8_object_at(walk, string + V8_STRING_FIRST_AT);
	/* The parts of a joined string are not gathered here, unless V8 has done so. */
	if (shape == V8_JOINED &&
	    script_read(walk, state->holder + V8_STRING_LENGTH_AT, 4) < state->length)
		state->type = V8_NO_TYPE;
	return 1;
}

/* Returns its length, which is 0 for anything but a string that is in one piece. */
SCRIPT_FUNCTION v8_find_text(struct script_walk *walk, __u64 address)
{
	if (!walk)
		return 0;

	struct v8_state *state = v8_state(walk);

	state->holder = v8_object_at(walk, address);
	state->length = script_read(walk, state->holder + V8_STRING_LENGTH_AT, 4);
	state->text = 0;
	for (int i = 0; i < 4; i++)
		if (!v8_follow_string(walk))
			return state->length;
	return state->length = 0;
}

SHARED_INLINE __u64 v8_take_text(struct script_walk *walk, enum script_part part, __u64 address)
{
	struct v8_state *state = v8_state(walk);
	__u64 length = v8_find_text(walk, address);

	script_take_text(walk, part, state->text, length * state->width, state->width);
	return length;
}

/* A function's names and its place in the script follow its variables. */
SHARED_INLINE void v8_take_scope(struct script_walk *walk, __u64 scope)
{
	__u64 flags = script_word(walk, scope + WORD_SIZE);
	__u64 locals = v8_integer(walk, scope + V8_SCOPE_LOCALS_AT);
	__u64 next = scope + (1 + v8_is(walk, scope_variables) + locals +
			      (locals < V8_SCOPE_MAX_LISTED_LOCALS ? locals : 1)) *
				     WORD_SIZE;
	__u64 length = 0;

	/* They were once a small integer. */
	flags |= flags >> 32;
	script_take_no_text(walk, SCRIPT_NAME);
	if (flags & V8_SCOPE_HAS_NAME) {
		length = v8_take_text(walk, SCRIPT_NAME, next);
		next += 2ULL * WORD_SIZE;
	}
	if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
		if (!length)
			v8_take_text(walk, SCRIPT_NAME, next);
		next += WORD_SIZE;
	}
	if (v8_is(walk, scope_variables) >= V8_SCOPE_FIELDS_WITH_POSITIONS)
		next = scope + V8_SCOPE_POSITIONS_AT;
	walk->code.origin.function_start = walk->code.first_line = v8_integer(walk, next);
	walk->code.origin.function_end = v8_integer(walk, next + WORD_SIZE);
}

SHARED_INLINE void v8_witness(struct script_walk *walk, int index, __u64 address)
{
	walk->code.origin.witnesses[index] =
		(struct script_witness){ address, script_word(walk, address) };
}

/* Its frames often follow each other. */
SHARED_INLINE void v8_take_script(struct script_walk *walk, __u64 script)
{
	struct script_origin *origin = &walk->code.origin;
	struct v8_state *state = v8_state(walk);

	if (script == walk->object)
		return;
	v8_take_text(walk, SCRIPT_FILE, script + v8_is(walk, script_name));
	origin->length = v8_find_text(walk, script + v8_is(walk, script_source));
	origin->address = origin->length ? state->text : 0;
	origin->width = state->width;
	origin->lines_before = v8_integer(walk, script + V8_SCRIPT_LINES_BEFORE_AT);
	v8_witness(walk, 0, script + V8_SCRIPT_ID_AT);
	v8_witness(walk, 1, script + v8_is(walk, script_source));
	v8_witness(walk, 2, state->holder);
	v8_witness(walk, 3, state->holder + WORD_SIZE);
	walk->code.form = origin->witnesses[0].value >> 32;
	walk->object = walk->fault ? 0 : script;
}

/*
 * `shared` is what all closures of a function share. `position` is an offset in the script plus 1,
 * or 0 if it is not known. A function that is built into V8 has no script, and gets no name here.
 */
SCRIPT_FUNCTION v8_add_function(struct script_walk *walk, __u64 shared, __u32 position, __u32 flags)
{
	if (!walk)
		return SCRIPT_STOP;
	walk->fault = 0;

	__u64 script = v8_object_at(walk, shared + v8_layout(walk)->version.shared_script);

	if (v8_state(walk)->type == v8_is(walk, debug_info))
		script = v8_object_at(walk, script + V8_DEBUG_INFO_SCRIPT_AT);
	if (v8_state(walk)->type != v8_is(walk, script) && !walk->fault)
		return flags & SCRIPT_ON_STACK ? script_push_frame(walk, 0, 0, flags)
					       : SCRIPT_GO_ON;

	__u64 scope = v8_typed_at(walk, shared + v8_is(walk, shared_name), v8_is(walk, scope));

	if (!scope && !walk->fault)
		return script_end(walk, SCRIPT_BROKEN);
	v8_take_scope(walk, scope);
	v8_take_script(walk, script);
	return script_add_frame(walk, position ? position - 1 : walk->code.first_line, flags);
}
