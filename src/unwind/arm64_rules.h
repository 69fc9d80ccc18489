/*
 * Rules for the arm64 code that no table describes, or describes wrongly. Each function returns the
 * address up to which its rule holds, or 0 if it has none.
 */
#pragma once

#include <gelf.h>

#include "unwind/rule.h"

#define ARM64_INSTRUCTION_SIZE 4
#define ARM64_NOP 0xd503201f

uint64_t arm64_find_in_stubs(Elf *elf, const GElf_Shdr *section, uint64_t address,
			     struct rule *rule);
uint64_t arm64_find_in_trampoline(Elf *elf, uint64_t address, struct rule *rule);
/* Mends what glibc's tables get wrong, in a rule that is said to hold up to `end`. */
uint64_t arm64_correct(Elf *elf, uint64_t address, uint64_t end, struct rule *rule);
