#include "unwind/step.h"

#include <dwarf.h>
#include <string.h>

#include "bpf/go_step.h"

#define MAX_OPERANDS 16

struct machine {
	const struct cursor *cursor;
	const struct stack_copy *copy;
	uint64_t base;
	uint64_t operands[MAX_OPERANDS];
	size_t depth;
	/* Why the expression has no value. */
	enum step_result failure;
};

static void fail(struct machine *machine, enum step_result failure)
{
	machine->failure = machine->failure ?: failure;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_OPERANDS)
		fail(machine, STEP_HAS_NO_RULE);
	else
		machine->operands[machine->depth++] = value;
}

static uint64_t pop(struct machine *machine)
{
	if (machine->depth)
		return machine->operands[--machine->depth];
	fail(machine, STEP_HAS_NO_RULE);
	return 0;
}

static bool read_copy(const void *memory, __u64 *to, __u64 address)
{
	const struct stack_copy *copy = memory;

	for (const struct copied_page *page = copy->pages; page < copy->pages + copy->page_count;
	     page++) {
		if (page->address && address - page->address <= sizeof(page->bytes) - sizeof(*to)) {
			memcpy(to, page->bytes + (address - page->address), sizeof(*to));
			return true;
		}
	}
	return false;
}

static uint64_t load(struct machine *machine, uint64_t address)
{
	__u64 value = 0;

	if (!read_copy(machine->copy, &value, address))
		fail(machine, STEP_UNREADABLE);
	return value;
}

static uint64_t register_value(struct machine *machine, unsigned int number)
{
	if (number < REGISTER_COUNT && cursor_knows(machine->cursor, number))
		return machine->cursor->registers[number];
	fail(machine, STEP_HAS_NO_RULE);
	return 0;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	uint64_t right = pop(machine), left = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		fail(machine, STEP_HAS_NO_RULE);
		return 0;
	}
}

static void perform(struct machine *machine, const struct rule_operation *operation)
{
	switch (operation->atom) {
	case DW_OP_consts:
		push(machine, operation->number);
		break;
	case DW_OP_bregx:
		push(machine, register_value(machine, operation->source) + operation->number);
		break;
	case DW_OP_call_frame_cfa:
		push(machine, machine->base);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + operation->number);
		break;
	case DW_OP_deref:
		push(machine, load(machine, pop(machine)));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	default:
		push(machine, combine(machine, operation->atom));
	}
}

static void set_register(struct cursor *cursor, unsigned int number, uint64_t value, bool is_known)
{
	cursor->registers[number] = value;
	cursor->known = (cursor->known & ~(UINT64_C(1) << number)) | (uint64_t)is_known << number;
}

static enum step_result follow(const struct cursor *cursor, const struct rule *rule,
			       const struct stack_copy *copy, struct cursor *caller)
{
	uint64_t base = 0;

	for (uint32_t i = 0; i < rule->count;) {
		struct machine machine = { .cursor = cursor, .copy = copy, .base = base };
		uint8_t target = rule->operations[i].target;

		while (i < rule->count && rule->operations[i].target == target)
			perform(&machine, &rule->operations[i++]);

		uint64_t value = pop(&machine);

		/* An ordinary register that is lost matters only if a later rule needs it. */
		if (target < REGISTER_COUNT) {
			set_register(caller, target, value, !machine.failure);
		} else if (machine.failure) {
			return machine.failure;
		} else if (target == TARGET_BASE) {
			base = value;
			set_register(caller, REGISTER_SP, base, true);
		} else {
			set_register(caller, REGISTER_IP, without_signature(value), true);
			return STEP_TAKEN;
		}
	}
	return STEP_HAS_NO_RULE;
}

static const struct rule *rule_from_row(struct rule *rule, struct unwind_row row)
{
	rule_set_row(rule, row);
	return rule;
}

static bool is_first_frame(const struct cursor *cursor, enum rule_kind kind)
{
	return kind == RULE_FIRST_FRAME || (kind == RULE_AFTER_CLONE && !cursor->is_after_call &&
					    !cursor->registers[REGISTER_RESULT]);
}

enum step_result step_to_caller(struct cursor *cursor, const struct rule *rule,
				const struct stack_copy *copy)
{
	enum rule_kind kind = rule->kind;
	bool by_frame_pointer = kind == RULE_FRAME_POINTER || kind == RULE_OTHER_STACK;
	struct cursor caller = *cursor;
	struct rule made;

	if (kind == RULE_NONE)
		return cursor_is_at_entry(cursor) ? STEP_WAS_FIRST_FRAME : STEP_HAS_NO_RULE;
	if (kind == RULE_GO_SWITCH)
		return go_step(cursor, rule->go_row, read_copy, copy);
	if (is_first_frame(cursor, kind))
		return STEP_WAS_FIRST_FRAME;
	if (by_frame_pointer) {
		rule = rule_from_row(&made, frame_pointer_row(cursor->next_code));
		/* Such code does not say where it saved the others. */
		caller.known &= UINT64_C(1) << REGISTER_FP;
	} else if (!UNWIND_X86 && !cursor_knows(cursor, REGISTER_SP) && kind == RULE_CALL &&
		   rule_as_row(rule).kind == ROW_FROM_SP) {
		struct unwind_row row = row_without_sp(rule_as_row(rule));

		if (row.kind == ROW_NO_RULE)
			return STEP_HAS_NO_RULE;
		rule = rule_from_row(&made, row);
	}

	enum step_result result = follow(cursor, rule, copy, &caller);

	if (result != STEP_TAKEN)
		return result;
	if (!caller.registers[REGISTER_IP])
		return by_frame_pointer || kind == RULE_SIGNAL ? STEP_HAS_NO_RULE
							       : STEP_WAS_FIRST_FRAME;
	if (kind == RULE_SIGNAL || kind == RULE_OTHER_STACK) {
		if (++caller.switches > MAX_STACK_SWITCHES)
			return STEP_HAS_NO_RULE;
	} else if (caller.registers[REGISTER_SP] <
		   cursor->registers[REGISTER_SP] + cursor->is_after_call) {
		/* Only an interrupted function can have nothing on the stack. */
		return STEP_HAS_NO_RULE;
	}
	caller.is_after_call = kind != RULE_SIGNAL;
	caller.next_code = 0;
	/* A call overwrites the link register. */
	if (!UNWIND_X86 && caller.is_after_call)
		caller.known &= ~(UINT64_C(1) << REGISTER_RETURN);
	if (!UNWIND_X86 && by_frame_pointer)
		caller.known &= ~(UINT64_C(1) << REGISTER_SP);
	*cursor = caller;
	return STEP_TAKEN;
}
