/* One HTML file that works offline: data as JSON, and the scripts that draw it. */
#pragma once

#include "view/diff_stacks.h"

/* For all the flame graphs of one target. */
#define PAGE_FLAME_BYTES (900 << 10)

/* Any bytes, with what is not printable escaped. */
json_t *json_printable(const char *bytes);
/* Text that is printable already. It frees that. */
json_t *json_take_text(char *text);
/* Leaves out the narrowest boxes, to stay within `budget` bytes. An empty tree adds nothing. */
void page_add_flame(json_t *flames, const char *title, const char *unit,
		    const struct stack_trie *trie, struct labels *labels, size_t budget);
/* What a diff's page starts with. */
json_t *page_diff_json(const struct shown_diff *shown, struct diff_stacks *cpu,
		       struct diff_stacks *waits, const struct output *output);

/* Releases both. `diff` may be NULL. */
void page_print(json_t *sections, json_t *diff, const struct output *output);
