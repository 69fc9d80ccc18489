/*
 * The code that an interpreter's JIT compiler makes has no unwind data, and often no frame pointer.
 * But nearly all of it has a frame of one shape, which is one of a few. The first stacks show
 * which.
 */
#pragma once

#include "stacks/processes.h"
#include "unwind/rule.h"

/* Whether the process's stacks through generated code must still be copied, to find the shape. */
bool script_jit_is_undecided(const struct interpreter *interpreter);
/* Gives the rule for any process's generated code, which is where `cursor` is. */
void script_jit_find_rule(struct interpreter *interpreter, const struct cursor *cursor,
			  const struct stack_copy *copy, struct rule *rule);
/* A walk has left generated code, and come to `place`. */
void script_jit_note_caller(struct interpreter *interpreter, uint64_t place);
