/* A value of -c or --exclude is one name if a container has it, and else a list of patterns. */
#pragma once

#include "scope/selection.h"

/* Gives each item of a list a selector of its own, and notes whether any is a pattern. */
void name_lists_split(struct selection *selection, const struct container *known, size_t count);
/* How many selectors that can make, at most. */
size_t name_lists_count_selectors(const struct selection *selection);

bool name_is_pattern(const char *text);
/* Before the split: whether a value of -c can turn out to have a pattern. */
bool name_lists_may_have_pattern(const struct selection *selection);
