/* The words for a diagnosis, which text and JSON share. The caller frees each string. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "view/json.h"

extern const char *const part_names[PART_COUNT];
extern const char *const cause_names[CAUSE_COUNT];

/* The cause and its evidence. It quotes the container's names as they are. */
char *finding_summary(const struct diagnosis *diagnosis, const struct finding *finding,
		      bool unicode);
/* The peer, function or other thing that it blames, in a word or two; or NULL. */
char *finding_culprit(const struct diagnosis *diagnosis, const struct finding *finding);
/* What the result may hide, or NULL. */
char *diagnosis_caveat(const struct diagnosis *diagnosis, bool unicode);

/* An object with the first so many parts. */
json_t *json_parts(const uint64_t *parts_ns, int count);
/* The target's worst stretch, or NULL. */
const struct stretch *stretch_of(const struct output *output, const struct traced_target *target);

/* Or NULL. It is not to be freed. */
static inline const char *finding_remedy(const struct finding *finding)
{
	return finding->remedy ?: finding->rule->remedy;
}
