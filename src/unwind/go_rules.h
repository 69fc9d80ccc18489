/* Rules for Go's code, which has no call frame information once it is stripped. */
#pragma once

#include "symbols/binary.h"
#include "unwind/rule.h"

/* Returns the address up to which the rule holds, or 0 if the table has none. */
uint64_t go_find_rule(const struct go_table *table, struct binary *binary, uint64_t address,
		      struct rule *rule);
