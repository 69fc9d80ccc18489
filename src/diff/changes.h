/* Tells a change from chance. docs/diff.md gives the rules. */
#pragma once

#include "diff/diff.h"

/* Chooses the pair's basis, and fills its list. */
void changes_find(struct pair *pair);
