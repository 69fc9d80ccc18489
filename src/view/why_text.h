#pragma once

#include "diagnosis/diagnosis.h"
#include "view/view.h"

/* All that `why` prints of one target. */
void print_diagnosis(const struct output *output, const struct diagnosis *diagnosis);
