/* Ruby: a thread-local variable leads to the running context, whose frames are an array. */
#pragma once

#include "scripts/ruby/objects.h"

/* The thread-local variables of the libraries that a program starts with are this near. */
#define RUBY_THREAD_LOCAL_WORDS 1024

#define RUBY_CONTEXT_STACK_AT 0
#define RUBY_CONTEXT_STACK_WORDS_AT 8
#define RUBY_CONTEXT_FRAME_AT 16
#define RUBY_FRAME_POSITION_AT 0
#define RUBY_FRAME_INSTRUCTIONS_AT 16
#define RUBY_FRAME_SCOPE_AT 32
#define RUBY_INSTRUCTIONS_BODY_AT 16
#define RUBY_BODY_SIZE_AT 4
#define RUBY_BODY_START_AT 8
#define RUBY_METHOD_ID_AT 24
#define RUBY_METHOD_OWNER_AT 32
#define RUBY_SPECIAL_VARIABLES_METHOD_AT 8

/* A scope points at its flags. Below them are the scope around it, and then its method. */
#define RUBY_SCOPE_OUTER_BELOW 8
#define RUBY_SCOPE_METHOD_BELOW 16
#define RUBY_SCOPE_IS_OUTERMOST 0x2
#define RUBY_SCOPE_IS_ENTRY 0x20
#define RUBY_SCOPE_IS_NATIVE 0x80
#define RUBY_SCOPE_KIND_MASK 0x7fff0001
#define RUBY_SCOPE_OF_C_METHOD 0x55550001
#define RUBY_SCOPE_OF_NOTHING 0x79990001
#define RUBY_MAX_SCOPE_DEPTH 32

/* From a body's lines: how many entries there are, and the index from positions to entries. */
#define RUBY_LINES_COUNT_AT 16
#define RUBY_LINES_INDEX_AT 24
/* The index has 7 bits for each of the first positions, nine to a word. Blocks of bits follow. */
#define RUBY_DIRECT_POSITIONS 54
#define RUBY_BLOCK_POSITIONS 512
#define RUBY_BLOCK_SIZE 80

SCRIPT_FUNCTION ruby_is_context(struct script_walk *walk, __u64 context)
{
	if (!walk || !context || context % WORD_SIZE)
		return 0;

	const struct ruby_offsets *at = &ruby_layout(walk)->at;

	return script_word(walk, script_word(walk, context + at->context_thread) +
					 at->thread_context) == context &&
	       (script_word(walk, context + RUBY_CONTEXT_FRAME_AT) -
		script_word(walk, context + RUBY_CONTEXT_STACK_AT)) /
			       WORD_SIZE <
		       script_word(walk, context + RUBY_CONTEXT_STACK_WORDS_AT);
}

SCRIPT_FUNCTION ruby_try_thread_local(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;

	__u64 distance = (turn + 1ULL) * WORD_SIZE;
	__u64 address = walk->query.thread_pointer + (UNWIND_X86 ? -distance : distance);

	if (!ruby_is_context(walk, script_word(walk, address)))
		return SCRIPT_GO_ON;
	script_note_thread_slot(walk, address);
	return SCRIPT_STOP;
}
SCRIPT_LOOP(ruby_try_thread_local)

/* How many entries of lines start at or before `position`. */
SCRIPT_FUNCTION ruby_count_entries(struct script_walk *walk, __u64 index, __u64 position)
{
	if (position < RUBY_DIRECT_POSITIONS)
		return script_word(walk, index + position / 9 * WORD_SIZE) >> position % 9 * 7 &
		       127;
	position -= RUBY_DIRECT_POSITIONS;

	/* A block has the count before it, then 9 bits for the count before each later word. */
	__u64 block = index + RUBY_DIRECT_POSITIONS / 9ULL * WORD_SIZE +
		      position / RUBY_BLOCK_POSITIONS * RUBY_BLOCK_SIZE;
	__u64 word = position % RUBY_BLOCK_POSITIONS / 64;
	__u64 before = word ? script_word(walk, block + WORD_SIZE) >> (word - 1) * 9 & 511 : 0;
	__u64 bits = script_word(walk, block + (2 + word) * WORD_SIZE) << (63 - position % 64);

	return script_read(walk, block, 4) + before + __builtin_popcountll(bits);
}

SCRIPT_FUNCTION ruby_line(struct script_walk *walk, __u64 frame, __u64 body)
{
	if (!walk)
		return 0;

	const struct ruby_offsets *at = &ruby_layout(walk)->at;
	__u64 lines = body + at->body_lines;
	__u64 count = script_read(walk, lines + RUBY_LINES_COUNT_AT, 4), entry = 1;
	/* It points past the instruction that is running. */
	__u64 next = (script_word(walk, frame + RUBY_FRAME_POSITION_AT) -
		      script_word(walk, body + RUBY_BODY_START_AT)) /
		     WORD_SIZE;

	/* Compiled code sets it only when it calls out. */
	if (next > script_read(walk, body + RUBY_BODY_SIZE_AT, 4))
		next = 0;
	if (count > 1 && next)
		entry = ruby_count_entries(walk, script_word(walk, lines + RUBY_LINES_INDEX_AT),
					   next - 1);
	if (entry - 1 >= count)
		return 0;

	__s32 line =
		script_read(walk, script_word(walk, lines) + (entry - 1) * at->line_entry_size, 4);

	return line > 0 ? line : 0;
}

/* `object` is the scope. */
SCRIPT_FUNCTION ruby_leave_block(struct script_walk *walk, __u32 turn)
{
	(void)turn;
	if (!walk || script_word(walk, walk->object) & RUBY_SCOPE_IS_OUTERMOST)
		return SCRIPT_STOP;
	walk->object = script_word(walk, walk->object - RUBY_SCOPE_OUTER_BELOW) & ~3ULL;
	return SCRIPT_GO_ON;
}
SCRIPT_LOOP(ruby_leave_block)

/* The method that the scope is written in; or 0. */
SCRIPT_FUNCTION ruby_method_of(struct script_walk *walk, __u64 scope)
{
	if (!walk)
		return 0;
	walk->object = scope;
	script_repeat(walk, RUBY_MAX_SCOPE_DEPTH, ruby_leave_block);

	__u64 method = script_word(walk, walk->object - RUBY_SCOPE_METHOD_BELOW);

	if ((ruby_flags(walk, method) & RUBY_INTERNAL_MASK) == RUBY_SPECIAL_VARIABLES)
		method = script_word(walk, method + RUBY_SPECIAL_VARIABLES_METHOD_AT);
	return (ruby_flags(walk, method) & RUBY_INTERNAL_MASK) == RUBY_METHOD_ENTRY ? method : 0;
}

SCRIPT_FUNCTION ruby_add_c_method(struct script_walk *walk, __u64 method)
{
	if (!walk)
		return SCRIPT_STOP;
	ruby_take_string(walk, SCRIPT_NAME,
			 ruby_symbol_in(walk, walk->process.found.symbols,
					script_word(walk, method + RUBY_METHOD_ID_AT)));
	script_take_no_text(walk, SCRIPT_FILE);
	return script_add_frame(walk, 0, 0);
}

SCRIPT_FUNCTION ruby_add_body(struct script_walk *walk, __u64 frame, __u64 body, __u32 flags)
{
	if (!walk)
		return SCRIPT_STOP;

	const struct ruby_offsets *at = &ruby_layout(walk)->at;
	/* A string, or an array of the path as it was given and the real one. */
	__u64 path = script_word(walk, body + at->body_path);

	ruby_take_string(walk, SCRIPT_NAME, script_word(walk, body + at->body_label));
	ruby_take_string(walk, SCRIPT_FILE, ruby_array_item(walk, path, 0) ?: path);
	return script_add_frame(walk, ruby_line(walk, frame, body), flags);
}

SCRIPT_FUNCTION ruby_step(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	if (walk->frame >= walk->limit)
		return script_end(walk, walk->frame == walk->limit ? SCRIPT_WHOLE : SCRIPT_BROKEN);

	__u64 frame = walk->frame, scope = script_word(walk, frame + RUBY_FRAME_SCOPE_AT);
	__u64 flags = script_word(walk, scope);
	_Bool is_c_method = (flags & RUBY_SCOPE_KIND_MASK) == RUBY_SCOPE_OF_C_METHOD;

	walk->frame += ruby_layout(walk)->at.frame_size;
	walk->fault = 0;
	/* A block that is written in C, or the frame at the bottom. */
	if ((flags & RUBY_SCOPE_IS_NATIVE && !is_c_method) ||
	    (flags & RUBY_SCOPE_KIND_MASK) == RUBY_SCOPE_OF_NOTHING)
		return SCRIPT_GO_ON;

	__u64 method = ruby_method_of(walk, scope);
	__u64 instructions = script_word(walk, frame + RUBY_FRAME_INSTRUCTIONS_AT);

	/* The innermost frame may be half written. */
	if (is_c_method
		    ? !method
		    : (ruby_flags(walk, instructions) & RUBY_INTERNAL_MASK) != RUBY_INSTRUCTIONS)
		return turn ? script_end(walk, SCRIPT_BROKEN) : SCRIPT_GO_ON;
	ruby_take_class(walk, script_word(walk, method + RUBY_METHOD_OWNER_AT));
	if (is_c_method)
		return ruby_add_c_method(walk, method);
	return ruby_add_body(walk, frame,
			     script_word(walk, instructions + RUBY_INSTRUCTIONS_BODY_AT),
			     flags & RUBY_SCOPE_IS_ENTRY ? SCRIPT_ENTRY : 0);
}
SCRIPT_LOOP(ruby_step)

SCRIPT_FUNCTION ruby_walk(struct script_walk *walk)
{
	if (!walk)
		return 0;
	if (!walk->process.found.thread_slot)
		script_repeat(walk, RUBY_THREAD_LOCAL_WORDS, ruby_try_thread_local);

	__u64 context = script_read_thread_slot(walk);

	if (!ruby_is_context(walk, context))
		return script_end(walk,
				  walk->process.found.thread_slot ? SCRIPT_WHOLE : SCRIPT_BROKEN);
	ruby_find_symbols(walk);
	walk->frame = script_word(walk, context + RUBY_CONTEXT_FRAME_AT);
	walk->limit = script_word(walk, context + RUBY_CONTEXT_STACK_AT) +
		      script_word(walk, context + RUBY_CONTEXT_STACK_WORDS_AT) * WORD_SIZE;
	script_repeat(walk, 2 * MAX_SCRIPT_FRAMES + 2, ruby_step);
	return 0;
}
