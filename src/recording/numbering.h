/* A recording's numbers have gaps where something was dropped or cut out. The model's have none. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct number_run {
	uint32_t first, renumbered, count;
};

struct numbering {
	ARRAY(struct number_run) runs;
	uint32_t last;	/* of the recording's */
	uint32_t count; /* of the new ones */
};

/* Returns the new number; or 0, if `number` is not above all earlier ones. */
uint32_t numbering_add(struct numbering *numbering, uint32_t number);
/* 0 if it was never added. */
uint32_t numbering_find(const struct numbering *numbering, uint32_t number);
