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

void rule_set_row(struct rule *rule, struct unwind_row row)
{
	rule->kind = RULE_FRAME_POINTER;
	rule->count = 0;
	if (row.kind == ROW_FROM_SP || row.kind == ROW_FROM_FP)
		rule_set_simple(rule, row.kind == ROW_FROM_SP ? REGISTER_SP : REGISTER_FP,
				(int64_t)row.base * WORD_SIZE, (int64_t)row.saved_fp * WORD_SIZE,
				(int64_t)row.saved_return * WORD_SIZE);
}

static void add_from_stack(struct rule *rule, uint8_t target, int64_t at)
{
	rule_add(rule, target, DW_OP_bregx, REGISTER_SP, at);
	rule_add(rule, target, DW_OP_deref, 0, 0);
}

void rule_set_signal(struct rule *rule, int64_t distance)
{
	rule->kind = RULE_SIGNAL;
	rule->count = 0;
	add_from_stack(rule, TARGET_BASE, distance + SIGNAL_SP_AT);
	if (UNWIND_X86) {
		add_from_stack(rule, REGISTER_FP, distance + SIGNAL_FP_AT);
		add_from_stack(rule, REGISTER_SP, distance + SIGNAL_SP_AT);
	}
	/* arm64's are in DWARF's order. */
	for (int number = 0; !UNWIND_X86 && number <= REGISTER_SP; number++)
		add_from_stack(rule, number,
			       distance + SIGNAL_SP_AT -
				       (REGISTER_SP - number) * (int64_t)WORD_SIZE);
	add_from_stack(rule, TARGET_RETURN, distance + SIGNAL_IP_AT);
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

/* In words from the stack pointer, the context that has the target's value `at`; or -1. */
static int64_t context_of(const struct rule *rule, uint8_t target, int64_t at)
{
	struct expression expression = expression_for(rule, target);
	int64_t words;

	if (expression.count < 2)
		return -1;

	const struct rule_operation *load = expression.first + expression.count - 2;

	return load[0].atom == DW_OP_bregx && load[0].source == REGISTER_SP &&
			       load[1].atom == DW_OP_deref && load[0].number >= at &&
			       as_words(load[0].number - at, 0, UINT16_MAX, &words)
		       ? words
		       : -1;
}

static struct unwind_row signal_as_row(const struct rule *rule)
{
	int64_t context = context_of(rule, REGISTER_SP, SIGNAL_SP_AT);

	if (context < 0 || context_of(rule, REGISTER_FP, SIGNAL_FP_AT) != context ||
	    context_of(rule, TARGET_RETURN, SIGNAL_IP_AT) != context)
		return (struct unwind_row){ .kind = ROW_ASK };
	return (struct unwind_row){ .kind = ROW_SIGNAL, .base = context };
}

struct unwind_row rule_as_row(const struct rule *rule)
{
	static const enum row_kind kinds[] = {
		[RULE_NONE] = ROW_NO_RULE,
		[RULE_FIRST_FRAME] = ROW_FIRST_FRAME,
		[RULE_FRAME_POINTER] = ROW_FRAME_POINTER,
		[RULE_OTHER_STACK] = ROW_OTHER_STACK,
		[RULE_STUB] = ROW_STUBS,
		[RULE_AFTER_CLONE] = ROW_ASK,
	};

	if (rule->kind == RULE_CALL)
		return call_as_row(rule);
	if (rule->kind == RULE_SIGNAL)
		return signal_as_row(rule);
	if (rule->kind == RULE_GO_SWITCH)
		return rule->go_row;
	return (struct unwind_row){ .kind = kinds[rule->kind] };
}
