/* Rules from DWARF's call frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rule.h"

/* Returns the address up to which the rule holds, or 0 if `cfi`, which may be NULL, has none. */
uint64_t cfi_find_rule(Dwarf_CFI *cfi, uint64_t address, struct rule *rule);
