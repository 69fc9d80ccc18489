/* Why stacks were cut short, in JSON's words and in the user's. */
#pragma once

#include "stream/records.h"

struct truncation {
	const char *key;
	const char *explanation;
};

/* Has no entry for STACK_WHOLE. */
extern const struct truncation truncations[STACK_END_COUNT];
