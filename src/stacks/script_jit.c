#include "stacks/script_jit.h"

#include "unwind/step.h"

/* By then the generated code is something else's, such as that of regular expressions. */
#define MAX_TRIALS 256
/* Before it calls the compiler, the code saves its registers. */
#define MAX_PUSHED_WORDS 32

bool script_jit_is_undecided(const struct interpreter *interpreter)
{
	return interpreter->jit_rows[0].kind && !interpreter->jit_row.kind &&
	       interpreter->jit_trials < MAX_TRIALS;
}

/* Where that row leads, if that is in the interpreter, which alone calls such code; else 0. */
static uint64_t caller_by(const struct interpreter *interpreter, struct unwind_row row,
			  struct cursor cursor, const struct stack_copy *copy)
{
	struct rule rule;

	rule_set_row(&rule, row);
	if (step_to_caller(&cursor, &rule, copy) != STEP_TAKEN)
		return 0;

	uint64_t place = cursor_place(&cursor);

	return place >= interpreter->code.start && place < interpreter->code.end ? place : 0;
}

static bool is_known_caller(const struct interpreter *interpreter, uint64_t place)
{
	for (size_t i = 0; place && i < MAX_JIT_CALLERS; i++)
		if (interpreter->jit_callers[i] == place)
			return true;
	return false;
}

void script_jit_note_caller(struct interpreter *interpreter, uint64_t place)
{
	if (place < interpreter->code.start || place >= interpreter->code.end)
		return;
	for (size_t i = 0; i < MAX_JIT_CALLERS && !is_known_caller(interpreter, place); i++)
		interpreter->jit_callers[i] = interpreter->jit_callers[i] ?: place;
}

/* A saved register can point at code too, so here only a caller that has been seen will do. */
static struct unwind_row allow_for_pushes(const struct interpreter *interpreter,
					  const struct cursor *cursor,
					  const struct stack_copy *copy)
{
	struct unwind_row row = interpreter->jit_row;

	if (row.kind != ROW_FROM_SP || caller_by(interpreter, row, *cursor, copy))
		return row;
	for (int pushed = 1; pushed <= MAX_PUSHED_WORDS; pushed++) {
		row.base++;
		if (is_known_caller(interpreter, caller_by(interpreter, row, *cursor, copy)))
			return row;
	}
	return interpreter->jit_row;
}

void script_jit_find_rule(struct interpreter *interpreter, const struct cursor *cursor,
			  const struct stack_copy *copy, struct rule *rule)
{
	for (size_t i = 0; i < MAX_JIT_ROWS && script_jit_is_undecided(interpreter); i++) {
		struct unwind_row row = interpreter->jit_rows[i];

		interpreter->jit_trials += !i;
		if (row.kind && caller_by(interpreter, row, *cursor, copy))
			interpreter->jit_row = row;
	}
	rule_set_row(rule, allow_for_pushes(interpreter, cursor, copy));
}
