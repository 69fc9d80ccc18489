/* The words for a diagnosis, which text and JSON share. The caller frees each string. */
#pragma once

#include "model/diagnosis.h"

extern const char *const part_names[PART_COUNT];
extern const char *const cause_names[CAUSE_COUNT];

/* The cause and its evidence. It quotes the container's names as they are. */
char *finding_summary(const struct trace *trace, const struct diagnosis *diagnosis,
		      const struct finding *finding, bool unicode);
/* The command to run next. */
char *finding_next(const struct diagnosis *diagnosis, const struct finding *finding);
/* What the idle time may hide, or NULL. */
char *diagnosis_caveat(const struct diagnosis *diagnosis, bool unicode);
