/* Holds what was asked of a recording against what it has. Each of these returns an exit status. */
#pragma once

#include "cli/reading.h"

/* Makes the invocation's command that of --view, or else the first that was recorded. */
int report_choose_view(struct reading *reading, struct invocation *invocation, struct error *err);
/* Chooses the targets, and the records that `view` needs; all records, if that is NULL. */
int report_choose_records(struct reading *reading, const struct command *view,
			  struct invocation *invocation, struct error *err);
/* Says so if whole steps make the range or the interval another than was asked for. */
void report_note_steps(const struct reading *reading, const struct invocation *invocation);
