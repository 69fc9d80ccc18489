/* PHP: its one thread's frames are a list that starts in a global variable. */
#pragma once

#include "scripts/php/layout.h"
#include "scripts/shared/walk_steps.h"

/* The first byte of a function. */
enum php_function_type {
	PHP_BUILT_IN = 1,
	PHP_USER_FUNCTION = 2,
	PHP_EVALUATED_CODE = 4,
};

#define PHP_FRAME_IS_ENTRY (1 << 17)
#define PHP_TYPE_MASK 0xf
#define PHP_STRING 6

#define php_layout(walk) script_layout(walk, php_layout)
#define php_field(walk, object, field) script_word(walk, (object) + php_layout(walk)->at.field)
#define php_int(walk, object, field) script_read(walk, (object) + php_layout(walk)->at.field, 4)

/* Returns false if there is something else at that address than a string, or nothing. */
SCRIPT_FUNCTION php_take_string(struct script_walk *walk, __u64 part, __u64 string)
{
	if (!walk)
		return 0;
	if (string && (php_int(walk, string, string_type) & PHP_TYPE_MASK) == PHP_STRING) {
		script_take_text(walk, part, string + php_layout(walk)->at.string_data,
				 php_field(walk, string, string_length), 0);
		return 1;
	}
	script_take_text(walk, part, 0, 0, 0);
	return !string || walk->fault;
}

SCRIPT_FUNCTION php_line(struct script_walk *walk, __u64 frame, __u64 function, __u32 is_innermost)
{
	if (!walk)
		return 0;

	__u64 first = php_field(walk, function, function_instructions);
	__u64 step = php_layout(walk)->at.instruction_size;
	__u64 size = php_int(walk, function, function_instruction_count) * step;
	/* The frame's own copy is only brought up to date before a call. */
	__u64 instruction = walk->query.reserved_register;

	if (!is_innermost || instruction - first >= size || (instruction - first) % step)
		instruction = php_field(walk, frame, frame_instruction);
	return instruction - first < size ? php_int(walk, instruction, instruction_line)
					  : php_int(walk, function, function_first_line);
}

SCRIPT_FUNCTION php_step(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	if (!walk->frame)
		return script_end(walk, SCRIPT_WHOLE);
	walk->fault = 0;

	__u64 frame = walk->frame, function = php_field(walk, frame, frame_function);

	walk->frame = php_field(walk, frame, frame_previous);
	if (walk->fault)
		return script_end(walk, SCRIPT_BROKEN);
	/* It stands in for the generators that wait in `yield from`. */
	if (!function)
		return SCRIPT_GO_ON;

	__u64 type = script_read(walk, function, 1),
	      name = php_field(walk, function, function_name);
	_Bool is_built_in = type == PHP_BUILT_IN;

	/* The bottom of a fiber. What follows is on another stack. */
	if (is_built_in && !name)
		return script_end(walk, SCRIPT_WHOLE);

	/* The code of an included file has the class of the method that includes it. */
	__u64 class = name ? php_field(walk, function, function_class) : 0;

	walk->code.form = 0;
	/* The code of an included file is freed just before its frame is left. */
	if ((!is_built_in && type != PHP_USER_FUNCTION && type != PHP_EVALUATED_CODE &&
	     !walk->fault) ||
	    !php_take_string(walk, SCRIPT_NAME, name) ||
	    !php_take_string(walk, SCRIPT_CLASS, php_field(walk, class, class_name)) ||
	    !php_take_string(walk, SCRIPT_FILE,
			     is_built_in ? 0 : php_field(walk, function, function_file)))
		return turn ? script_end(walk, SCRIPT_BROKEN) : SCRIPT_GO_ON;
	if (is_built_in)
		return script_add_frame(walk, 0, 0);
	return script_add_frame(
		walk, php_line(walk, frame, function, !turn),
		php_int(walk, frame, frame_flags) & PHP_FRAME_IS_ENTRY ? SCRIPT_ENTRY : 0);
}
SCRIPT_LOOP(php_step)

SCRIPT_FUNCTION php_walk(struct script_walk *walk)
{
	if (!walk)
		return 0;
	/* The frames are the first thread's. An extension may have started others. */
	if (walk->query.tid != walk->query.pid)
		return script_end(walk, SCRIPT_WHOLE);
	walk->frame =
		php_field(walk, walk->process.bias + php_layout(walk)->globals, globals_frame);
	script_repeat(walk, 2 * MAX_SCRIPT_FRAMES + 2, php_step);
	return 0;
}
