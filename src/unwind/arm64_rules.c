#include "unwind/arm64_rules.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

#include "symbols/elf_sections.h"

#define BTI_C 0xd503245f
#define PUSH_X16_AND_LR 0xa9bf7bf0
/* stp x8, x9, [sp, #-208]! */
#define RESOLVER_PROLOGUE 0xa9b327e8
#define SYSTEM_CALL 0xd4000001
#define COMPARE_RESULT_WITH_0 0xf100001f
/* mov x8, #number */
#define SET_CALL_NUMBER(number) (0xd2800008 | (number) << 5)
#define RT_SIGRETURN 139
#define CLONE 220
#define CLONE3 435

#define PLT_HEAD_SIZE 32
#define PLT_HEAD_PUSHES (2L * WORD_SIZE)

/* The instruction that is `count` after the one at `address`; 0 if there is none. */
static uint32_t instruction(Elf *elf, uint64_t address, int64_t count)
{
	const uint8_t *bytes =
		elf_bytes_at(elf, address + count * ARM64_INSTRUCTION_SIZE, ARM64_INSTRUCTION_SIZE);
	uint32_t word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static uint64_t instruction_start(uint64_t address)
{
	return address - address % ARM64_INSTRUCTION_SIZE;
}

/* Only the shared head, which leads into lazy binding, pushes anything. */
uint64_t arm64_find_in_stubs(Elf *elf, const GElf_Shdr *section, uint64_t address,
			     struct rule *rule)
{
	uint64_t head = section->sh_addr;
	uint64_t push = head + (instruction(elf, head, 0) == BTI_C ? ARM64_INSTRUCTION_SIZE : 0);

	rule_set_simple(rule, REGISTER_SP, 0, 0, 0);
	if (address >= head + PLT_HEAD_SIZE || instruction(elf, push, 0) != PUSH_X16_AND_LR)
		return head + section->sh_size;
	if (instruction_start(address) <= push)
		return push + ARM64_INSTRUCTION_SIZE;
	rule_set_simple(rule, REGISTER_SP, PLT_HEAD_PUSHES, 0, 0);
	return head + PLT_HEAD_SIZE;
}

/*
 * A handler's return address is looked up in the instruction before the trampoline, and a thread
 * inside rt_sigreturn stands at the one after it.
 */
uint64_t arm64_find_in_trampoline(Elf *elf, uint64_t address, struct rule *rule)
{
	uint64_t here = instruction_start(address);

	for (int first = -2; first <= 1; first++) {
		if (instruction(elf, here, first) != SET_CALL_NUMBER(RT_SIGRETURN) ||
		    instruction(elf, here, first + 1) != SYSTEM_CALL)
			continue;
		rule_set_signal(rule, 0);
		return here + ARM64_INSTRUCTION_SIZE;
	}
	return 0;
}

/* fork() makes the same call, but looks for an error first; its child keeps the stack. */
static bool follows_clone(Elf *elf, uint64_t address)
{
	return instruction(elf, address, 0) == COMPARE_RESULT_WITH_0 &&
	       instruction(elf, address, -1) == SYSTEM_CALL &&
	       (instruction(elf, address, -2) == SET_CALL_NUMBER(CLONE) ||
		instruction(elf, address, -2) == SET_CALL_NUMBER(CLONE3));
}

/* The new thread starts within clone(), whose rules are the parent's. */
static uint64_t correct_for_clone(Elf *elf, uint64_t address, uint64_t end, struct rule *rule)
{
	uint64_t here = instruction_start(address);

	/* The comparison, and the branch on which the two threads part. */
	if (follows_clone(elf, here) || follows_clone(elf, here - ARM64_INSTRUCTION_SIZE)) {
		rule->kind = RULE_AFTER_CLONE;
		return here + ARM64_INSTRUCTION_SIZE;
	}
	end = MIN(end, here + CODE_PAGE_SIZE);
	while (here < end && !follows_clone(elf, here))
		here += ARM64_INSTRUCTION_SIZE;
	return MIN(here, end);
}

/*
 * The rules of the lazy resolver leave out what the head of the PLT has pushed, which shows in a
 * return address that lies above the frame's base.
 */
static void correct_for_resolver(struct rule *rule)
{
	struct rule_operation *first = rule->operations, *end = first + rule->count;

	if (rule->count < 4 || first->atom != DW_OP_bregx || first[1].target == TARGET_BASE ||
	    end[-3].atom != DW_OP_call_frame_cfa || end[-2].atom != DW_OP_plus_uconst ||
	    end[-2].number != WORD_SIZE || end[-1].atom != DW_OP_deref)
		return;
	first->number += (uint64_t)PLT_HEAD_PUSHES;
	for (struct rule_operation *operation = first + 1; operation < end; operation++)
		if (operation[-1].atom == DW_OP_call_frame_cfa &&
		    operation->atom == DW_OP_plus_uconst)
			operation->number -= (uint64_t)PLT_HEAD_PUSHES;
}

/* Its landing pad comes before any rule that would give it away. */
static bool starts_resolver(Elf *elf, uint64_t address)
{
	uint32_t first = instruction(elf, address, 0);

	return (first == ARM64_NOP || first == BTI_C) &&
	       instruction(elf, address, 1) == RESOLVER_PROLOGUE;
}

uint64_t arm64_correct(Elf *elf, uint64_t address, uint64_t end, struct rule *rule)
{
	if (starts_resolver(elf, instruction_start(address))) {
		rule_set_simple(rule, REGISTER_SP, PLT_HEAD_PUSHES, 0, 0);
		return instruction_start(address) + ARM64_INSTRUCTION_SIZE;
	}
	correct_for_resolver(rule);
	return correct_for_clone(elf, address, end, rule);
}
