/* The table that text opens with when there are several targets. */
#pragma once

#include "view/text.h"

#define COMPARED_COLUMNS 4

struct compared {
	/* The largest comes first. */
	uint64_t weight;
	struct short_text cells[COMPARED_COLUMNS];
	/* What stands out, as the container spells it; or NULL. The table frees it. */
	char *top;
};

struct comparison {
	const char *titles[COMPARED_COLUMNS]; /* NULL past the last */
	const char *top_title;
	struct compared (*summarize)(const struct trace *trace, const struct traced_target *target,
				     const struct output *output);
};

/* Prints nothing for one target, and says so if there is none. */
void print_comparison(const struct output *output, const struct trace *trace,
		      const struct comparison *comparison);
