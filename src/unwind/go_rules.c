#include "unwind/go_rules.h"

#include <dwarf.h>

#include "base/memory.h"

static bool is_one_of(const char *function, const char *const *names)
{
	while (*names && strcmp(function, *names) != 0)
		names++;
	return *names;
}

/* The scheduler starts afresh on the thread's own stack, and never returns through these. */
static bool starts_system_stack(const struct go_place *place)
{
	static const char *const always[] = { "runtime.mcall", "runtime.morestack", NULL };
	/* Until Go 1.21 these keep no frame, so nothing leads back to the goroutine. */
	static const char *const without_frame[] = { "runtime.systemstack", "runtime.asmcgocall",
						     "runtime.clone", NULL };

	return is_one_of(place->function, always) ||
	       (!place->has_frame && is_one_of(place->function, without_frame));
}

/* On arm64 a signal handler fakes a call to these, and first pushes the link register. */
static bool is_injected(const struct go_place *place)
{
	static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic", NULL };

	return !UNWIND_X86 && is_one_of(place->function, injected);
}

static void set_injected(struct rule *rule, int64_t pushed)
{
	const int64_t slot = 2L * WORD_SIZE;

	rule->kind = RULE_SIGNAL;
	rule_add(rule, TARGET_BASE, DW_OP_bregx, REGISTER_SP, pushed + slot);
	rule_add_saved(rule, REGISTER_RETURN, -slot);
	if (pushed) {
		rule_add_saved(rule, REGISTER_FP, -slot - pushed - WORD_SIZE);
		rule_add_saved(rule, TARGET_RETURN, -slot - pushed);
	} else {
		rule_add(rule, TARGET_RETURN, DW_OP_bregx, REGISTER_RETURN, 0);
	}
}

uint64_t go_find_rule(const struct go_table *table, uint64_t address, struct rule *rule)
{
	struct go_place place;

	if (!go_table_find(table, address, &place))
		return 0;

	int64_t pushed = place.pushed;

	rule->count = 0;
	if (place.is_outermost || starts_system_stack(&place))
		rule->kind = RULE_FIRST_FRAME;
	else if (is_injected(&place))
		set_injected(rule, pushed);
	else if (place.switches_stack && (pushed || !place.has_frame))
		rule->kind = pushed ? RULE_OTHER_STACK : RULE_NONE;
	else if (UNWIND_X86)
		rule_set_simple(rule, REGISTER_SP, pushed + WORD_SIZE, pushed ? -2 * WORD_SIZE : 0,
				-WORD_SIZE);
	else
		rule_set_simple(rule, REGISTER_SP, pushed, pushed ? -pushed - WORD_SIZE : 0,
				-pushed);
	return place.pushed_until;
}
