/* The values of --from and --to, which mean a time only once the recording is open. */
#pragma once

#include "base/wall_clock.h"

/* As they were typed; either may be NULL. */
struct moments {
	char *from, *to;
};

/* These check what can be checked without a recording. The second takes FROM..TO. */
int moment_set(char **moment, const char *text, bool is_end, struct error *err);
int moments_set(struct moments *moments, char *text, struct error *err);
int moments_check_order(const struct moments *moments, struct error *err);
/* `span` is what the recording holds. A missing end is as early or as late as can be. */
int moments_find(const struct moments *moments, struct time_range span, struct time_range *range,
		 struct error *err);
void moments_release(struct moments *moments);
