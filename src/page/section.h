/* What a page shows of one recording. It has each slice apart, so that its script can narrow it. */
#pragma once

#include "timeline/timeline.h"
#include "view/json.h"
#include "view/stack_trie.h"

struct page_section {
	/* Set by the caller, as is what the timeline has recorded. */
	const struct output *output;
	const struct timeline *fine; /* it chooses the targets, and has the spikes */

	struct timeline timeline;
	struct labels labels;
	struct table targets; /* by target_key() */
};

/* Each interval of a trace is a slice. */
void page_section_add(struct page_section *section, const struct trace *trace);
/* `whole` has all slices in one interval. The flame graphs take about `budget` bytes at most. */
json_t *page_section_json(struct page_section *section, const struct trace *whole, size_t budget);
void page_section_release(struct page_section *section);
