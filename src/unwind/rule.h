/* How to get from a frame to its caller's, at one place in code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/stack_types.h"

enum rule_kind {
	RULE_NONE,
	RULE_FIRST_FRAME,
	RULE_FRAME_POINTER,
	RULE_OTHER_STACK,
	/* Go's runtime changes stacks here. */
	RULE_GO_SWITCH,
	/* The rest have operations. */
	RULE_CALL,
	RULE_SIGNAL,
	RULE_STUB,
	/* Both the parent and a new thread come here from clone(). */
	RULE_AFTER_CLONE,
};

/* Beside the registers: the frame's base, which comes first, and the return address. */
#define TARGET_BASE REGISTER_COUNT
#define TARGET_RETURN (REGISTER_COUNT + 1)
#define MAX_RULE_OPERATIONS 160

/* Those in a row with one target are a DWARF expression for its value in the caller. */
struct rule_operation {
	uint8_t target;
	uint8_t atom;
	uint16_t source; /* the register of DW_OP_bregx */
	int64_t number;
};

/* A register with no operations keeps its value. Only rule_size() bytes need to be stored. */
struct rule {
	uint32_t kind;
	uint32_t count;
	struct unwind_row go_row; /* only for RULE_GO_SWITCH */
	struct rule_operation operations[MAX_RULE_OPERATIONS];
};

static inline size_t rule_size(const struct rule *rule)
{
	return offsetof(struct rule, operations) + rule->count * sizeof(*rule->operations);
}

/* Returns false if the rule is full. */
bool rule_add(struct rule *rule, uint8_t target, uint8_t atom, uint16_t source, int64_t number);
void rule_add_saved(struct rule *rule, uint8_t target, int64_t distance);
/* Distances are in bytes from the base, and 0 for what is still in its register. */
void rule_set_simple(struct rule *rule, int base_register, int64_t base, int64_t saved_fp,
		     int64_t saved_return);
/* Any row that is not ROW_FROM_SP or ROW_FROM_FP is taken for a frame pointer. */
void rule_set_row(struct rule *rule, struct unwind_row row);
/* What a signal interrupted is described `distance` bytes above the stack pointer. */
void rule_set_signal(struct rule *rule, int64_t distance);
/* The kernel's form of the rule: ROW_ASK if it has none. */
struct unwind_row rule_as_row(const struct rule *rule);
