#include "unwind/go_rules.h"

#include <dwarf.h>

#include "base/memory.h"
#include "symbols/elf_sections.h"
#include "unwind/arm64_rules.h"
#include "unwind/flow_rules.h"

/* None of the runtime's assembly that is searched here comes near this. */
#define MAX_SEARCHED_SIZE 4096

static bool is_one_of(const char *function, const char *const *names)
{
	while (*names && strcmp(function, *names) != 0)
		names++;
	return *names;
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

/* The address just past the first `code` in the function, or 0. */
static uint64_t find_code(Elf *elf, const struct go_place *place, const char *code, size_t length)
{
	uint64_t size = place->end - place->start;
	const uint8_t *bytes =
		size <= MAX_SEARCHED_SIZE ? elf_bytes_at(elf, place->start, size) : NULL;
	const uint8_t *found = bytes ? memmem(bytes, size, code, length) : NULL;

	return found ? place->start + (found - bytes) + length : 0;
}

/* In words from the stack pointer, or -1. On x86 it differs between releases. */
static int goroutine_slot_of_asmcgocall(Elf *elf, const struct go_place *place)
{
	/* and $-16,%rsp; mov %rdi,SLOT(%rsp) */
	static const char store[] = "\x48\x83\xe4\xf0\x48\x89\x7c\x24";

	if (!UNWIND_X86)
		return 0;

	uint64_t address = find_code(elf, place, store, strlen(store));
	const uint8_t *slot = address ? elf_bytes_at(elf, address, 1) : NULL;

	return slot ? *slot / WORD_SIZE : -1;
}

/* ROW_ASK for any other function. */
static enum row_kind kind_of_switch(const struct go_place *place)
{
	static const struct {
		const char *function;
		enum row_kind kind;
	} switches[] = {
		{ "runtime.systemstack", ROW_GO_SYSTEMSTACK },
		{ "runtime.asmcgocall", ROW_GO_ASMCGOCALL },
		{ "runtime.cgocallback", ROW_GO_CGOCALLBACK },
		{ "runtime.mcall", ROW_GO_MCALL },
		{ "runtime.morestack", ROW_GO_MORESTACK },
	};
	static const char *const resuming[] = { "runtime.execute", "runtime.coroswitch_m", NULL };

	/* Each also has a wrapper with the same name, which is an ordinary function. */
	for (size_t i = 0; place->switches_stack && i < COUNT_OF(switches); i++)
		if (strcmp(place->function, switches[i].function) == 0)
			return switches[i].kind;
	return is_one_of(place->function, resuming) ? ROW_GO_RESUME : ROW_ASK;
}

static void set_switch(struct rule *rule, Elf *elf, const struct go_place *place,
		       enum row_kind kind)
{
	int slot = kind == ROW_GO_ASMCGOCALL ? goroutine_slot_of_asmcgocall(elf, place) : 0;

	rule->kind = slot < 0 ? RULE_NONE : RULE_GO_SWITCH;
	rule->go_row = (struct unwind_row){ .kind = kind,
					    .base = place->pushed / WORD_SIZE,
					    .saved_fp = slot };
}

static void set_ordinary(struct rule *rule, int64_t pushed)
{
	if (UNWIND_X86)
		rule_set_simple(rule, REGISTER_SP, pushed + WORD_SIZE, pushed ? -2 * WORD_SIZE : 0,
				-WORD_SIZE);
	else
		rule_set_simple(rule, REGISTER_SP, pushed, pushed ? -pushed - WORD_SIZE : 0,
				-pushed);
}

/* The parent leaves by the first return, and all after that is the new thread's. */
static uint64_t find_in_clone(Elf *elf, const struct go_place *place, uint64_t address,
			      struct rule *rule)
{
	/* mov %eax,0x30(%rsp) and ret; or just ret */
	const char *leaves = UNWIND_X86 ? "\x89\x44\x24\x30\xc3" : "\xc0\x03\x5f\xd6";
	uint64_t child = find_code(elf, place, leaves, strlen(leaves));

	if (address >= child) {
		rule->kind = child ? RULE_FIRST_FRAME : RULE_NONE;
		return place->end;
	}
	set_ordinary(rule, place->pushed);
	rule->kind = RULE_AFTER_CLONE;
	return child;
}

uint64_t go_find_rule(const struct go_table *table, struct binary *binary, uint64_t address,
		      struct rule *rule)
{
	Elf *elf = binary ? binary_elf(binary) : NULL;
	struct go_place place;

	if (!go_table_find(table, address, &place))
		return 0;

	enum row_kind switch_kind = kind_of_switch(&place);
	int64_t pushed = place.pushed;

	/* C calls it, and it saves the link register where Go does not. */
	if (!UNWIND_X86 && binary && strcmp(place.function, "crosscall2") == 0)
		return flow_rules_find_in(binary, place.start, place.end, address, rule);
	rule->count = 0;
	if (place.switches_stack && strcmp(place.function, "runtime.clone") == 0)
		return find_in_clone(elf, &place, address, rule);
	if (switch_kind != ROW_ASK)
		set_switch(rule, elf, &place, switch_kind);
	else if (strcmp(place.function, "runtime.sigtramp") == 0)
		rule_set_signal(rule, pushed + (UNWIND_X86 ? WORD_SIZE : 0));
	else if (place.is_outermost)
		rule->kind = RULE_FIRST_FRAME;
	else if (is_injected(&place))
		set_injected(rule, pushed);
	else if (place.switches_stack && (pushed || !place.has_frame))
		rule->kind = pushed ? RULE_OTHER_STACK : RULE_NONE;
	else
		set_ordinary(rule, pushed);
	return place.pushed_until;
}
