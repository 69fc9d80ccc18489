/* The command to run next, as it can be pasted into a shell. The caller frees each string. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "view/view.h"

/* In a report, it is a report of the same time. */
char *finding_next(const struct output *output, const struct diagnosis *diagnosis,
		   const struct finding *finding);
/* With no view, it is for the timeline. With no range, it shows all. */
char *report_command_for(const struct origin *origin, const char *view,
			 const struct traced_target *target, struct time_range range);
