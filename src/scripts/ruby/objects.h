/* Ruby's strings, arrays, symbols and classes. */
#pragma once

#include "scripts/ruby/layout.h"
#include "scripts/shared/walk_steps.h"

/* An object's first word has its type and its flags, and its second word is its class. */
enum ruby_type {
	RUBY_CLASS = 2,
	RUBY_MODULE = 3,
	RUBY_STRING = 5,
	RUBY_ARRAY = 7,
	RUBY_INTERNAL = 0x1a,
};

#define RUBY_TYPE_MASK 0x1f
#define RUBY_FROZEN (1 << 11)
/* One flag says that an array's items are inside it, and that a string's bytes are not. */
#define RUBY_ARRAY_IS_EMBEDDED (1 << 13)
#define RUBY_STRING_IS_APART (1 << 13)
#define RUBY_ARRAY_EMBEDDED_AT 16
#define RUBY_ARRAY_POINTER_AT 32
#define RUBY_STRING_LENGTH_AT 16
#define RUBY_STRING_POINTER_AT 24

/* Internal objects have a second type. */
#define RUBY_INTERNAL_MASK (0xf << 12 | RUBY_TYPE_MASK)
#define RUBY_SPECIAL_VARIABLES (2 << 12 | RUBY_INTERNAL)
#define RUBY_METHOD_ENTRY (6 << 12 | RUBY_INTERNAL)
#define RUBY_INSTRUCTIONS (7 << 12 | RUBY_INTERNAL)

/* An operator's id is its number in the table of symbols. Other ids have four more bits. */
#define RUBY_MAX_OPERATOR_ID 1023
#define RUBY_SYMBOLS_PER_ROW 512
#define RUBY_MAX_DATA_WORDS 16384
/* Until the table is found, `found.symbols` counts the searches. */
#define RUBY_MAX_SEARCHES 64

#define ruby_layout(walk) script_layout(walk, ruby_layout)

/* 0 for a value that is no object, such as nil or a small integer. */
SHARED_INLINE __u64 ruby_flags(struct script_walk *walk, __u64 value)
{
	return value % WORD_SIZE ? 0 : script_word(walk, value);
}

SCRIPT_FUNCTION ruby_array_item(struct script_walk *walk, __u64 array, __u64 index)
{
	__u64 flags = ruby_flags(walk, array);

	if ((flags & RUBY_TYPE_MASK) != RUBY_ARRAY)
		return 0;
	return script_word(walk, (flags & RUBY_ARRAY_IS_EMBEDDED
					  ? array + RUBY_ARRAY_EMBEDDED_AT
					  : script_word(walk, array + RUBY_ARRAY_POINTER_AT)) +
					 index * WORD_SIZE);
}

/* Returns false, and leaves the part empty, if `string` is none. */
SCRIPT_FUNCTION ruby_take_string(struct script_walk *walk, __u64 part, __u64 string)
{
	__u64 flags = ruby_flags(walk, string);

	if (!walk || (flags & RUBY_TYPE_MASK) != RUBY_STRING)
		return script_take_text(walk, part, 0, 0, 0);

	__u64 length = script_word(walk, string + RUBY_STRING_LENGTH_AT);
	__u64 bytes = string + ruby_layout(walk)->at.string_embedded;

	if (flags & RUBY_STRING_IS_APART)
		bytes = script_word(walk, string + RUBY_STRING_POINTER_AT);
	else if (ruby_layout(walk)->version == 301)
		length = flags >> 14 & 31;
	script_take_text(walk, part, bytes, length, 0);
	return 1;
}

/* The table is an array of rows, which have a string and a symbol for each number. */
SHARED_INLINE __u64 ruby_symbol_in(struct script_walk *walk, __u64 table_variable, __u64 id)
{
	__u64 number = id > RUBY_MAX_OPERATOR_ID ? id >> 4 : id;
	__u64 row = ruby_array_item(walk, script_word(walk, table_variable),
				    number / RUBY_SYMBOLS_PER_ROW);

	return ruby_array_item(walk, row, number % RUBY_SYMBOLS_PER_ROW * 2);
}

/* Stripped files do not say where that table is. It is the one that knows the id of "+". */
SCRIPT_FUNCTION ruby_try_variable(struct script_walk *walk, __u32 turn)
{
	if (!walk || (__u64)turn * WORD_SIZE >= ruby_layout(walk)->data_size)
		return SCRIPT_STOP;

	__u64 variable = walk->process.bias + ruby_layout(walk)->data + (__u64)turn * WORD_SIZE;
	__u64 name = ruby_symbol_in(walk, variable, '+');

	if ((ruby_flags(walk, name) & RUBY_TYPE_MASK) != RUBY_STRING ||
	    script_read(walk, name + ruby_layout(walk)->at.string_embedded, 2) != '+')
		return SCRIPT_GO_ON;
	walk->process.found.symbols = variable;
	return SCRIPT_STOP;
}
SCRIPT_LOOP(ruby_try_variable)

SHARED_INLINE void ruby_find_symbols(struct script_walk *walk)
{
	if (walk->process.found.symbols >= RUBY_MAX_SEARCHES)
		return;
	walk->process.found.symbols++;
	script_repeat(walk, RUBY_MAX_DATA_WORDS, ruby_try_variable);
}

SHARED_INLINE __u64 ruby_follow(struct script_walk *walk, __u64 value, const struct ruby_way *way)
{
	for (int hop = 0; hop < RUBY_MAX_HOPS && hop < way->count; hop++)
		value = script_word(walk, value + way->hops[hop]);
	return value;
}

/* Takes the name of a class or a module, and sets the code's form. `class` may be 0. */
SCRIPT_FUNCTION ruby_take_class(struct script_walk *walk, __u64 class)
{
	if (!walk)
		return 0;

	const struct ruby_offsets *at = &ruby_layout(walk)->at;
	__u64 flags = ruby_flags(walk, class), fault = walk->fault, name = 0;

	walk->code.form = RUBY_INSTANCE_METHOD;
	if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS && flags & at->singleton_flag) {
		walk->code.form = RUBY_SINGLETON_METHOD;
		class = ruby_follow(walk, class, &at->singleton_owner);
		flags = ruby_flags(walk, class);
	}
	if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS || (flags & RUBY_TYPE_MASK) == RUBY_MODULE)
		name = ruby_follow(walk, class, &at->class_name);
	/* Before 3.3 the name is the first instance variable, which a class with no name may lack.
	 */
	if (!(ruby_flags(walk, name) & RUBY_FROZEN))
		name = 0;
	walk->fault = fault;
	return ruby_take_string(walk, SCRIPT_CLASS, name);
}
