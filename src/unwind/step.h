/* One step of the walk over a copied stack. bpf/stack_walk.h does the same on a live one. */
#pragma once

#include "unwind/rule.h"

/* Moves `cursor` to the caller. The rule may be anything: it comes from a container's file. */
enum step_result step_to_caller(struct cursor *cursor, const struct rule *rule,
				const struct stack_copy *copy);
