#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/cleanup.h"

/* DWARF has many spellings of a constant and of a register; the walk needs to know one. */
static bool add_operation(struct rule *rule, uint8_t target, const Dwarf_Op *operation)
{
	uint8_t atom = operation->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return rule_add(rule, target, DW_OP_consts, 0, atom - DW_OP_lit0);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return rule_add(rule, target, DW_OP_consts, 0, operation->number);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return rule_add(rule, target, DW_OP_bregx, atom - DW_OP_breg0, operation->number);
	if (atom == DW_OP_bregx || atom == DW_OP_regx)
		return operation->number < REGISTER_COUNT &&
		       rule_add(rule, target, DW_OP_bregx, operation->number,
				atom == DW_OP_bregx ? operation->number2 : 0);
	return atom == DW_OP_stack_value || rule_add(rule, target, atom, 0, operation->number);
}

static bool add_expression(struct rule *rule, uint8_t target, const Dwarf_Op *operations,
			   size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!add_operation(rule, target, &operations[i]))
			return false;
	return true;
}

/* libdw describes where the value is, and the rule is to give the value itself. */
static bool add_location(struct rule *rule, uint8_t target, const Dwarf_Op *operations,
			 size_t count)
{
	uint8_t last = operations[count - 1].atom;

	return add_expression(rule, target, operations, count) &&
	       (last == DW_OP_stack_value || last == DW_OP_regx ||
		rule_add(rule, target, DW_OP_deref, 0, 0));
}

static bool is_base_itself(const Dwarf_Op *operations, size_t count)
{
	return count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
	       operations[1].atom == DW_OP_stack_value;
}

static bool add_registers(struct rule *rule, Dwarf_Frame *frame, int return_register)
{
	Dwarf_Op storage[3], *operations;
	size_t count;

	/* libdw takes some registers that a function must preserve for undefined. They are kept. */
	for (int number = 0; number < REGISTER_IP; number++) {
		if (dwarf_frame_register(frame, number, storage, &operations, &count) < 0)
			return false;
		if (count && !(number == REGISTER_SP && is_base_itself(operations, count)) &&
		    !add_location(rule, number, operations, count))
			return false;
	}
	if (return_register >= REGISTER_COUNT ||
	    dwarf_frame_register(frame, return_register, storage, &operations, &count) < 0)
		return false;
	if (count)
		return add_location(rule, TARGET_RETURN, operations, count);
	if (operations)
		rule->kind = RULE_FIRST_FRAME;
	return rule_add(rule, TARGET_RETURN, DW_OP_bregx, return_register, 0);
}

uint64_t cfi_find_rule(Dwarf_CFI *cfi, uint64_t address, struct rule *rule)
{
	cleanup_free Dwarf_Frame *frame = NULL;
	Dwarf_Op *operations;
	Dwarf_Addr end;
	size_t count;
	bool is_signal;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return 0;

	int return_register = dwarf_frame_info(frame, NULL, &end, &is_signal);

	rule->kind = is_signal ? RULE_SIGNAL : RULE_CALL;
	rule->count = 0;
	if (return_register < 0 || dwarf_frame_cfa(frame, &operations, &count) < 0 || !count ||
	    !add_expression(rule, TARGET_BASE, operations, count) ||
	    !add_registers(rule, frame, return_register))
		return 0;
	return end;
}
