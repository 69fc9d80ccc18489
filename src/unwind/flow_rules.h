/* Rules for code that has none, from its instructions. What has been worked out is kept. */
#pragma once

#include "symbols/binary.h"
#include "unwind/flow.h"
#include "unwind/rule.h"

struct flow_span {
	uint64_t start, end;
	uint64_t origin; /* of the rows' offsets */
	flow_rows rows;
};

struct flow_rules {
	struct binary *binary;
	/* The address up to which a table has a rule for that one; or 0. Such code is passed over.
	 */
	uint64_t (*end_of_known)(void *context, uint64_t address);
	void *context;
	bool ignores_symbols;	       /* to measure the method as it works on a stripped file */
	ARRAY(struct flow_span) spans; /* in order */
	size_t size;
	struct flow_span last_small;
};

/* The rule may be RULE_NONE. */
void flow_rules_find(struct flow_rules *rules, uint64_t address, struct rule *rule);
/* For one function whose bounds are known. Returns the address up to which the rule holds, or 0. */
uint64_t flow_rules_find_in(struct binary *binary, uint64_t start, uint64_t end, uint64_t address,
			    struct rule *rule);
void flow_rules_release(struct flow_rules *rules);
