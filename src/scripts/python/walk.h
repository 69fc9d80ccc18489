/* CPython: from the runtime to its interpreters, their threads, and each thread's list of frames.
 */
#pragma once

#include "scripts/python/layout.h"
#include "scripts/shared/walk_steps.h"

#define PYTHON_MAX_THREADS 16384
/* Up to here, going through the list of threads is as quick as anything. */
#define PYTHON_FEW_THREADS 8
/* A thread's id is the address of the C library's record of it, at or below the thread pointer. */
#define PYTHON_THREAD_RECORD_SIZE 4096
/* glibc keeps the values of the first few keys of pthread_setspecific() in that record. */
#define PYTHON_THREAD_KEY_WORDS 192

#define PYTHON_POINTER_TAGS 3ULL
#define PYTHON_OWNED_BY_GENERATOR 1
/* From here on, the owner says that a frame only marks a call from native code. */
#define PYTHON_OWNED_BY_NATIVE_CODE 3
#define PYTHON_HEAP_TYPE (1U << 9)
#define PYTHON_TYPE_OF_TYPES (1U << 31)

#define python_layout(walk) script_layout(walk, python_layout)
#define python_field(walk, object, field) \
	script_word(walk, (object) + python_layout(walk)->at.field)
#define python_int(walk, object, field) \
	((__s32)script_read(walk, (object) + python_layout(walk)->at.field, 4))

/* The innermost frame of that thread state, if the state is this thread's; else 0. */
SCRIPT_FUNCTION python_frame_if_own(struct script_walk *walk, __u64 thread)
{
	if (!walk || !thread ||
	    walk->query.thread_pointer - python_field(walk, thread, thread_id) >=
		    PYTHON_THREAD_RECORD_SIZE)
		return 0;

	__u64 frame = python_field(walk, thread, thread_frame);
	__u32 minor = python_layout(walk)->minor;

	if (minor == 11 || minor == 12)
		return python_field(walk, frame, cframe_frame);
	/* From 3.15 on, a state that runs nothing has one frame all the same. */
	return minor < 15 || python_field(walk, frame, frame_previous) ? frame : 0;
}

/* `object` is the interpreter. A thread has a state in each interpreter that it has entered. */
SCRIPT_FUNCTION python_try_next_thread(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	walk->result = turn;
	if (!walk->thread) {
		walk->object = python_field(walk, walk->object, interpreter_next);
		if (!walk->object)
			return script_end(walk, SCRIPT_WHOLE);
		walk->thread = python_field(walk, walk->object, interpreter_threads);
	}
	walk->frame = python_frame_if_own(walk, walk->thread);
	if (walk->frame)
		return SCRIPT_STOP;
	walk->thread = walk->thread ? python_field(walk, walk->thread, thread_next) : 0;
	return SCRIPT_GO_ON;
}
SCRIPT_LOOP(python_try_next_thread)

/* `object` is the thread's id. */
SCRIPT_FUNCTION python_try_slot(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;

	__u64 address = walk->object + (__u64)turn * WORD_SIZE;

	if (script_word(walk, address) != walk->thread)
		return SCRIPT_GO_ON;
	script_note_thread_slot(walk, address);
	return SCRIPT_STOP;
}
SCRIPT_LOOP(python_try_slot)

/* Sets `frame`. If the thread has none, it ends the walk. */
SCRIPT_FUNCTION python_find_frame(struct script_walk *walk)
{
	if (!walk)
		return 0;
	walk->frame = python_frame_if_own(walk, script_read_thread_slot(walk));
	if (walk->frame)
		return 0;
	walk->object = python_field(walk, walk->process.bias + python_layout(walk)->runtime,
				    runtime_interpreters);
	if (!walk->object)
		return script_end(walk, SCRIPT_WHOLE);
	walk->thread = python_field(walk, walk->object, interpreter_threads);
	walk->stack.end = SCRIPT_BROKEN;
	script_repeat(walk, PYTHON_MAX_THREADS, python_try_next_thread);
	if (!walk->frame || walk->result <= PYTHON_FEW_THREADS)
		return 0;
	walk->object = python_field(walk, walk->thread, thread_id);
	script_repeat(walk, PYTHON_THREAD_KEY_WORDS, python_try_slot);
	return 0;
}

SCRIPT_FUNCTION python_take_string(struct script_walk *walk, __u64 part, __u64 string)
{
	if (!walk)
		return 0;

	const struct python_offsets *at = &python_layout(walk)->at;
	/* Three bits for the width of a character, one for "compact" and one for "ASCII". */
	__u32 state = (__u32)python_int(walk, string, string_state) >> (at->string_kind_shift & 31);
	__u64 width = state & 7, length = python_field(walk, string, string_length);

	/* Only an instance of a subclass of str is not compact. */
	if (!(state & 8) || length >> 40)
		return script_take_text(walk, part, 0, 0, 0);
	return script_take_text(walk, part,
				string + (state & 16 ? at->string_ascii : at->string_compact),
				length * width, width);
}

/* The class that a method has been called on; or 0. */
SCRIPT_FUNCTION python_class_of_call(struct script_walk *walk, __u64 frame, __u64 code)
{
	if (!walk || !python_int(walk, code, code_argument_count))
		return 0;

	__u64 name = python_field(walk, python_field(walk, code, code_variables), tuple_items);
	__u64 length = python_field(walk, name, string_length);
	__u32 letters = length == 3 || length == 4 ? python_int(walk, name, string_ascii) : 0;
	_Bool is_self = letters == ('s' | 'e' << 8 | 'l' << 16 | 'f' << 24);
	__u64 argument = python_field(walk, frame, frame_locals);

	if (!argument || (!is_self && letters != ('c' | 'l' << 8 | 's' << 16)))
		return 0;

	__u64 type = python_field(walk, argument, object_type);

	if (!is_self && python_field(walk, type, type_flags) & PYTHON_TYPE_OF_TYPES)
		type = argument;
	return python_field(walk, type, type_flags) & PYTHON_HEAP_TYPE ? type : 0;
}

/* In bytes from the first instruction. It is negative before that has run. */
SCRIPT_FUNCTION python_position(struct script_walk *walk, __u64 frame, __u64 code)
{
	if (!walk)
		return 0;

	const struct python_layout *layout = python_layout(walk);
	__u64 instructions = code + layout->at.code_instructions;

	if (layout->minor < 11)
		return (__s64)python_int(walk, frame, frame_position) *
		       (layout->minor == 10 ? 2 : 1);
	if (layout->at.code_copies)
		instructions = python_field(
			walk,
			python_field(walk, code, code_copies) +
				(__s64)python_int(walk, frame, frame_copy_index) * WORD_SIZE,
			copies_entries);
	return python_field(walk, frame, frame_position) - instructions;
}

SCRIPT_FUNCTION python_take_code(struct script_walk *walk, __u64 frame, __u64 code)
{
	if (!walk)
		return 0;

	__u64 lines = python_field(walk, code, code_lines);
	__u64 class = python_layout(walk)->minor < 11 ? python_class_of_call(walk, frame, code) : 0;

	walk->code.form = python_layout(walk)->minor;
	walk->code.first_line = python_int(walk, code, code_first_line);
	walk->table_address = lines + python_layout(walk)->at.bytes_data;
	walk->table_size = python_field(walk, lines, bytes_size);
	script_take_text(walk, SCRIPT_LINES, walk->table_address, walk->table_size, 0);
	python_take_string(walk, SCRIPT_NAME, python_field(walk, code, code_name));
	python_take_string(walk, SCRIPT_FILE, python_field(walk, code, code_file));
	if (class)
		return python_take_string(walk, SCRIPT_CLASS, python_field(walk, class, type_name));
	script_take_no_text(walk, SCRIPT_CLASS);
	return 0;
}

SCRIPT_FUNCTION python_step(struct script_walk *walk, __u32 turn)
{
	(void)turn;
	if (!walk)
		return SCRIPT_STOP;
	if (!walk->frame)
		return script_end(walk, SCRIPT_WHOLE);

	const struct python_layout *layout = python_layout(walk);
	__u64 frame = walk->frame;
	__u32 minor = layout->minor;

	walk->fault = 0;
	walk->frame = python_field(walk, frame, frame_previous);

	__u8 owner = minor >= 11 ? script_read(walk, frame + layout->at.frame_owner, 1) : 0;

	if (minor >= 12 && owner >= PYTHON_OWNED_BY_NATIVE_CODE) {
		script_mark_entry(walk);
		return SCRIPT_GO_ON;
	}

	__u64 code = python_field(walk, frame, frame_code) & ~PYTHON_POINTER_TAGS;

	if (python_field(walk, code, object_type) != walk->process.bias + layout->code_type)
		return script_end(walk, SCRIPT_BROKEN);

	__s64 position = python_position(walk, frame, code);

	/* Such as the frame that checks the result of __init__. Python's tracebacks skip it too. */
	if (minor >= 13 && owner != PYTHON_OWNED_BY_GENERATOR &&
	    position < python_int(walk, code, code_first_traceable) * 2LL)
		return SCRIPT_GO_ON;
	python_take_code(walk, frame, code);
	return script_add_frame(walk, position < 0 ? 0 : position,
				minor < 11 || (minor == 11 && owner) ? SCRIPT_ENTRY : 0);
}
SCRIPT_LOOP(python_step)

SCRIPT_FUNCTION python_walk(struct script_walk *walk)
{
	python_find_frame(walk);
	if (!walk || !walk->frame)
		return 0;
	walk->stack.end = SCRIPT_TOO_DEEP;
	/* There may be a mark for each frame. */
	script_repeat(walk, 2 * MAX_SCRIPT_FRAMES + 2, python_step);
	return 0;
}
