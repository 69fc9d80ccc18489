/* Finds the blob of HotSpot's code that holds an address, and the methods that run there. */
#pragma once

#include "scripts/java/layout.h"
#include "scripts/shared/stack_steps.h"

#define JAVA_MAX_HEAPS 4
/* Each hop in a heap's map goes back by up to 254 segments. */
#define JAVA_MAX_HOPS 128
#define JAVA_FREE_SEGMENT 0xff
#define JAVA_HAS_LINES 1
#define JAVA_MAX_LOOP_SIZE 4096
#define JAVA_MAX_LOOP_END 64
#define JAVA_MAX_STUB_NAME 64

enum java_blob_kind {
	JAVA_NO_BLOB,
	JAVA_COMPILED,
	JAVA_INTERPRETER,
	JAVA_UPCALL,
	JAVA_OTHER_STUB,
};

struct __attribute__((may_alias)) java_state {
	struct java_heap {
		__u64 low, high, map, shift;
	} heaps[JAVA_MAX_HEAPS];
	__u64 blob, kind, code;
	/* For searches. */
	__u64 low, high;
	__u64 scope;
	__u64 call_stub_return, return_barrier;
	/* While frames are read from the heap: the object that has them, and where they end. */
	__u64 chunk, chunk_end;
	__u64 carrier_fp;
};
_Static_assert(sizeof(struct java_state) <= sizeof((struct script_walk){}.state), "fits");

#define java_layout(walk) script_layout(walk, java_layout)
#define java_state(walk) script_state(walk, java_state)
#define java_read(walk, object, field, size) \
	script_read(walk, (object) + java_layout(walk)->at.field, size)
#define java_word(walk, object, field) java_read(walk, object, field, WORD_SIZE)
#define java_int(walk, object, field) ((__s64)(__s32)java_read(walk, object, field, 4))
#define java_short(walk, object, field) java_read(walk, object, field, 2)
#define java_variable(walk, name, size) \
	java_read_variable(walk, java_layout(walk)->variables.name, size)

SHARED_INLINE __u64 java_read_variable(struct script_walk *walk, __u32 address, __u64 size)
{
	return address ? script_read(walk, walk->process.bias + address, size) : 0;
}

SCRIPT_FUNCTION java_find_heaps(struct script_walk *walk)
{
	if (!walk)
		return 0;

	const struct java_offsets *at = &java_layout(walk)->at;
	__u64 list = java_variable(walk, heaps, WORD_SIZE);
	__u64 items = at->list_items ? java_word(walk, list, list_items) : 0;
	__u64 count = items ? java_int(walk, list, list_length) : 1;

	for (__u64 i = 0; i < JAVA_MAX_HEAPS; i++) {
		struct java_heap *found = &java_state(walk)->heaps[i];
		__u64 heap = items ? script_word(walk, items + i * WORD_SIZE) : list;

		found->low = found->high = 0;
		if (i >= count)
			continue;
		found->low = java_word(walk, heap + at->heap_memory, space_low);
		found->high = java_word(walk, heap + at->heap_memory, space_high);
		found->map = java_word(walk, heap + at->heap_map, space_low);
		found->shift = java_int(walk, heap, heap_shift) & 31;
	}
	return 0;
}

SHARED_INLINE struct java_heap *java_heap_of(struct script_walk *walk, __u64 address)
{
	for (int i = 0; i < JAVA_MAX_HEAPS; i++) {
		struct java_heap *heap = &java_state(walk)->heaps[i];

		if (address >= heap->low && address < heap->high)
			return heap;
	}
	return 0;
}

SCRIPT_FUNCTION java_is_code(struct script_walk *walk, __u64 address)
{
	return walk && java_heap_of(walk, without_signature(address));
}

/* The map has a byte for each segment, which says how far back to look for the block's start. */
SCRIPT_FUNCTION java_hop(struct script_walk *walk)
{
	if (!walk)
		return 0;

	__u64 back = script_read(walk, java_state(walk)->low, 1);

	java_state(walk)->low -= back;
	return back;
}

SHARED_INLINE enum java_blob_kind java_kind_by_name(__u64 start)
{
	switch (start) {
	case 0x00646f6874656d6e: /* "nmethod" */
	case 0x6e2065766974616e: /* "native n" */
		return JAVA_COMPILED;
	case 0x6572707265746e49: /* "Interpre" */
		return JAVA_INTERPRETER;
	case 0x735f6c6c61637075: /* "upcall_s" */
		return JAVA_UPCALL;
	default:
		return JAVA_OTHER_STUB;
	}
}

/* Sets the state's `blob`, `kind` and `code`, and returns the kind. */
SCRIPT_FUNCTION java_find_blob(struct script_walk *walk, __u64 address)
{
	const struct java_heap *heap = walk ? java_heap_of(walk, address) : 0;

	if (!heap)
		return JAVA_NO_BLOB;

	struct java_state *state = java_state(walk);
	__u64 back = 1;

	state->low = heap->map + ((address - heap->low) >> heap->shift);
	for (int hops = 0; hops < JAVA_MAX_HOPS && back && back != JAVA_FREE_SEGMENT; hops++)
		back = java_hop(walk);

	__u64 block = heap->low + ((state->low - heap->map) << heap->shift);

	if (back || !java_read(walk, block, block_is_used, 1))
		return JAVA_NO_BLOB;
	state->blob = block + java_layout(walk)->at.block_size;
	state->code = java_layout(walk)->has_code_address
			      ? java_word(walk, state->blob, blob_code)
			      : state->blob + java_int(walk, state->blob, blob_code);
	return state->kind = java_kind_by_name(
		       script_word(walk, java_word(walk, state->blob, blob_name)));
}

/* Returns false if that is not the address of a symbol, which has its length in 16 bits. */
SHARED_INLINE _Bool java_take_symbol(struct script_walk *walk, enum script_part part, __u64 symbol)
{
	script_take_text(walk, part, symbol + java_layout(walk)->at.symbol_text,
			 java_short(walk, symbol, symbol_length), 0);
	return symbol && !(symbol % 2);
}

SHARED_INLINE __u64 java_constant(struct script_walk *walk, __u64 pool, __u64 index)
{
	/* Some versions mark an entry in its lowest bit. */
	return script_word(walk, pool + java_layout(walk)->at.pool_size + index * WORD_SIZE) &
	       ~1ULL;
}

SHARED_INLINE __u32 java_form(struct script_walk *walk)
{
	return java_layout(walk)->version >= JAVA_FIRST_WITHOUT_ZEROS ? JAVA_AVOIDS_ZEROS : 0;
}

/* `position` is in its bytecode. */
SCRIPT_FUNCTION java_add_method(struct script_walk *walk, __u64 method, __u32 position, __u32 flags)
{
	if (!walk)
		return SCRIPT_STOP;
	walk->fault = 0;

	const struct java_offsets *at = &java_layout(walk)->at;
	__u64 body = java_word(walk, method, method_body), pool = java_word(walk, body, body_pool);
	__u64 class = java_word(walk, pool, pool_class);
	__u64 file = at->pool_file ? java_short(walk, pool, pool_file)
				   : java_short(walk, class, class_file);
	__u64 used = at->body_size + java_short(walk, body, body_code_size);
	__u64 size = java_int(walk, body, body_words) * WORD_SIZE;

	if ((!java_take_symbol(walk, SCRIPT_CLASS, java_word(walk, class, class_name)) ||
	     !java_take_symbol(walk, SCRIPT_NAME,
			       java_constant(walk, pool, java_short(walk, body, body_name))) ||
	     size < used) &&
	    !walk->fault)
		return script_end(walk, SCRIPT_BROKEN);
	if (file)
		java_take_symbol(walk, SCRIPT_FILE, java_constant(walk, pool, file));
	else
		script_take_no_text(walk, SCRIPT_FILE);
	walk->table_address = body + used;
	walk->table_size = java_short(walk, body, body_flags) & JAVA_HAS_LINES ? size - used : 0;
	script_take_text(walk, SCRIPT_LINES, walk->table_address, walk->table_size, 0);
	walk->code.form = java_form(walk);
	return script_add_frame(walk, position, flags);
}

SCRIPT_FUNCTION java_add_stub(struct script_walk *walk)
{
	if (!walk)
		return SCRIPT_STOP;

	__u64 name = java_word(walk, java_state(walk)->blob, blob_name);

	if (script_recall_place(walk, name))
		return SCRIPT_GO_ON;
	walk->fault = walk->table_size = 0;
	walk->code.form = JAVA_STUB;
	script_take_text(walk, SCRIPT_NAME, name, JAVA_MAX_STUB_NAME, 0);
	for (int part = SCRIPT_CLASS; part < SCRIPT_PART_COUNT; part++)
		script_take_no_text(walk, part);
	return script_add_frame(walk, 0, SCRIPT_ON_STACK);
}

/* Narrows `low` and `high` down to the first note on a place that is not before `offset`. */
SCRIPT_FUNCTION java_halve(struct script_walk *walk, __u64 offset)
{
	if (!walk)
		return 0;

	struct java_state *state = java_state(walk);
	__u64 size = java_layout(walk)->at.place_size;
	__u64 middle = state->low + (state->high - state->low) / size / 2 * size;

	if (state->low >= state->high)
		return 0;
	if (java_int(walk, middle, place_offset) < (__s64)offset)
		state->low = middle + size;
	else
		state->high = middle;
	return 1;
}

/* Whether there seems to be a jump at `offset` that leads back to `goal`, or a little further. */
SCRIPT_FUNCTION java_jumps_back(struct script_walk *walk, __u64 offset, __u64 goal)
{
	if (!walk)
		return 0;

	__u64 code = script_read(walk, java_state(walk)->code + offset, 6);
	__s64 distance = 0;

	if (!UNWIND_X86 && offset % 4 == 0 && (code >> 24 & 0xfc) == 0x14)
		distance = (__s64)(code << 38) >> 36;
	else if (!UNWIND_X86 && offset % 4 == 0 &&
		 ((code >> 24 & 0xff) == 0x54 || (code >> 24 & 0x7e) == 0x34))
		distance = (__s64)(code << 40) >> 45 << 2;
	else if (UNWIND_X86 && ((code & 0xf0) == 0x70 || (code & 0xff) == 0xeb))
		distance = 2 + (__s8)(code >> 8);
	else if (UNWIND_X86 && (code & 0xf0ff) == 0x800f)
		distance = 6 + (__s32)(code >> 16);
	else if (UNWIND_X86 && (code & 0xff) == 0xe9)
		distance = 5 + (__s32)(code >> 8);
	return distance < 0 && goal - (offset + distance) < JAVA_MAX_LOOP_SIZE;
}

/* Whether `offset` is in the end of a loop, which the note before `low` is a part of too. */
SHARED_INLINE _Bool java_ends_loop(struct script_walk *walk, __u64 offset)
{
	__u64 next = java_state(walk)->low;
	__u64 last = java_int(walk, next - java_layout(walk)->at.place_size, place_offset);
	__u64 room = java_int(walk, next, place_offset) - offset;

	for (__u64 i = 0; i < JAVA_MAX_LOOP_END; i++)
		if (i < room && java_jumps_back(walk, offset + i, last))
			return true;
	return false;
}

/*
 * A note follows the instructions that it is about. Where only safepoints have notes, the next one
 * that the thread will reach stands in. Returns its scope, or 0.
 */
SCRIPT_FUNCTION java_find_scope(struct script_walk *walk, __u64 tables, __u64 offset,
				__u64 is_inexact)
{
	if (!walk)
		return 0;

	struct java_state *state = java_state(walk);
	__u64 end = tables + java_int(walk, state->blob, compiled_places_end);

	state->low = tables + java_int(walk, state->blob, compiled_places);
	state->high = end;
	for (int i = 0; i < 24 && java_halve(walk, offset); i++)
		;
	if (is_inexact && state->low < end && java_ends_loop(walk, offset - 1))
		state->low -= java_layout(walk)->at.place_size;
	return state->low < end ? java_int(walk, state->low, place_scope) : 0;
}

/* Reads a packed number at `low`, and moves that past it. */
SCRIPT_FUNCTION java_take_number(struct script_walk *walk)
{
	if (!walk)
		return 0;

	__u64 found = java_unpack(script_read(walk, java_state(walk)->low, 5), java_form(walk));

	java_state(walk)->low += found >> 32;
	return (__u32)found;
}

/* A scope has that of the method into which it was inlined, its own method, and a position. */
SHARED_INLINE __u64 java_add_scope(struct script_walk *walk, __u64 scopes, __u64 methods,
				   __u32 flags)
{
	struct java_state *state = java_state(walk);

	state->low = scopes + state->scope;
	state->scope = java_take_number(walk);

	__u64 method = script_word(walk, methods + (java_take_number(walk) - 1) * WORD_SIZE);
	__u64 position = java_take_number(walk);

	return java_add_method(walk, method, position - (position != 0),
			       state->scope ? 0 : flags | SCRIPT_ON_STACK);
}

SCRIPT_FUNCTION java_frame_is_made(struct script_walk *walk)
{
	if (!walk)
		return 0;

	struct java_state *state = java_state(walk);
	__s16 start = java_short(walk, state->blob, blob_frame_complete);

	return walk->at.is_after_call || (start >= 0 && walk->at.ip >= state->code + start);
}

/* `ip` differs from the frame's own once that has been sent to be deoptimised. */
SCRIPT_FUNCTION java_add_compiled(struct script_walk *walk, __u64 ip)
{
	if (!walk)
		return SCRIPT_STOP;

	const struct java_layout *layout = java_layout(walk);
	struct java_state *state = java_state(walk);
	__u64 blob = state->blob, method = java_word(walk, blob, compiled_method);

	if (script_recall_place(walk,
				script_mix(method ^ ip << 16, java_int(walk, blob, compiled_id))))
		return SCRIPT_GO_ON;

	__u64 tables = layout->at.compiled_constant_data
			       ? java_word(walk, blob, compiled_constant_data)
			       : blob;
	__u64 scopes = layout->has_table_addresses ? java_word(walk, blob, compiled_scopes)
						   : tables + java_int(walk, blob, compiled_scopes);
	__u64 methods =
		java_int(walk, blob, compiled_methods) +
		(layout->at.compiled_changing_data ? java_word(walk, blob, compiled_changing_data)
						   : blob);
	__u32 flags = walk->at.is_after_call || java_variable(walk, notes_all_places, 1)
			      ? 0
			      : SCRIPT_INEXACT;

	state->scope = java_frame_is_made(walk)
			       ? java_find_scope(walk, tables,
						 ip - state->code + !walk->at.is_after_call, flags)
			       : 0;
	if (!state->scope)
		return java_add_method(walk, method, 0, SCRIPT_ON_STACK);
	for (int level = 0; level < MAX_INLINED; level++) {
		if (java_add_scope(walk, scopes, methods, flags))
			return SCRIPT_STOP;
		if (!state->scope)
			return SCRIPT_GO_ON;
	}
	return script_end(walk, SCRIPT_TOO_DEEP);
}
