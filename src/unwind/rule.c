#include "unwind/rule.h"

#include <dwarf.h>

bool rule_add(struct rule *rule, uint8_t target, uint8_t atom, uint16_t source, int64_t number)
{
	if (rule->count == MAX_RULE_OPERATIONS)
		return false;
	rule->operations[rule->count++] = (struct rule_operation){ target, atom, source, number };
	return true;
}

void rule_add_saved(struct rule *rule, uint8_t target, int64_t distance)
{
	rule_add(rule, target, DW_OP_call_frame_cfa, 0, 0);
	rule_add(rule, target, DW_OP_plus_uconst, 0, distance);
	rule_add(rule, target, DW_OP_deref, 0, 0);
}

void rule_set_simple(struct rule *rule, int base_register, int64_t base, int64_t saved_fp,
		     int64_t saved_return)
{
	rule->kind = RULE_CALL;
	rule->count = 0;
	rule_add(rule, TARGET_BASE, DW_OP_bregx, base_register, base);
	if (saved_fp)
		rule_add_saved(rule, REGISTER_FP, saved_fp);
	if (saved_return)
		rule_add_saved(rule, TARGET_RETURN, saved_return);
	else
		rule_add(rule, TARGET_RETURN, DW_OP_bregx, REGISTER_RETURN, 0);
}

struct expression {
	const struct rule_operation *first;
	size_t count;
};

static struct expression expression_for(const struct rule *rule, uint8_t target)
{
	struct expression expression = {};

	for (uint32_t i = 0; i < rule->count; i++)
		if (rule->operations[i].target == target && !expression.count++)
			expression.first = &rule->operations[i];
	return expression;
}

static bool is_register(struct expression expression, int source)
{
	return expression.count == 1 && expression.first->atom == DW_OP_bregx &&
	       expression.first->source == source;
}

static bool as_words(int64_t bytes, int64_t min, int64_t max, int64_t *words)
{
	*words = bytes / WORD_SIZE;
	return bytes % WORD_SIZE == 0 && *words >= min && *words <= max;
}

static bool is_saved_below_base(struct expression expression, int64_t *words)
{
	const struct rule_operation *operation = expression.first;

	return expression.count == 3 && operation[0].atom == DW_OP_call_frame_cfa &&
	       operation[1].atom == DW_OP_plus_uconst && operation[2].atom == DW_OP_deref &&
	       as_words(operation[1].number, INT16_MIN, -1, words);
}

static struct unwind_row call_as_row(const struct rule *rule)
{
	struct expression base = expression_for(rule, TARGET_BASE),
			  fp = expression_for(rule, REGISTER_FP);
	struct expression returns = expression_for(rule, TARGET_RETURN);
	int64_t base_words, fp_words = 0, return_words = 0;
	bool returns_by_link =
		!UNWIND_X86 && is_register(returns, REGISTER_RETURN) && !returns.first->number;

	if ((!is_register(base, REGISTER_SP) && !is_register(base, REGISTER_FP)) ||
	    !as_words(base.first->number, 0, UINT16_MAX, &base_words) ||
	    expression_for(rule, REGISTER_SP).count ||
	    (fp.count && !is_saved_below_base(fp, &fp_words)) ||
	    (!returns_by_link && !is_saved_below_base(returns, &return_words)))
		return (struct unwind_row){ .kind = ROW_ASK };
	return (struct unwind_row){ 0, is_register(base, REGISTER_SP) ? ROW_FROM_SP : ROW_FROM_FP,
				    base_words, fp_words, return_words };
}

static bool is_in_context(const struct rule *rule, uint8_t target, int64_t at)
{
	struct expression expression = expression_for(rule, target);

	if (expression.count < 2)
		return false;

	const struct rule_operation *load = expression.first + expression.count - 2;

	return load[0].atom == DW_OP_bregx && load[0].source == REGISTER_SP &&
	       load[0].number == at && load[1].atom == DW_OP_deref;
}

struct unwind_row rule_as_row(const struct rule *rule)
{
	static const enum row_kind kinds[] = {
		[RULE_NONE] = ROW_NO_RULE,
		[RULE_FIRST_FRAME] = ROW_FIRST_FRAME,
		[RULE_FRAME_POINTER] = ROW_FRAME_POINTER,
		[RULE_OTHER_STACK] = ROW_OTHER_STACK,
		[RULE_SIGNAL] = ROW_ASK,
		[RULE_STUB] = ROW_STUBS,
		[RULE_AFTER_CLONE] = ROW_ASK,
	};

	if (rule->kind == RULE_CALL)
		return call_as_row(rule);
	if (rule->kind == RULE_SIGNAL && is_in_context(rule, REGISTER_FP, SIGNAL_FP_AT) &&
	    is_in_context(rule, REGISTER_SP, SIGNAL_SP_AT) &&
	    is_in_context(rule, TARGET_RETURN, SIGNAL_IP_AT))
		return (struct unwind_row){ .kind = ROW_SIGNAL };
	return (struct unwind_row){ .kind = kinds[rule->kind] };
}
