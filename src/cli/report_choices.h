/* Holds what `report` was asked for against what the recording has. */
#pragma once

#include "cli/commands.h"
#include "recording/replay.h"

/* Sets up the replay, and makes the view's command the request's. Returns an exit status. */
int report_choose(struct replay *replay, struct invocation *invocation, struct error *err);
bool report_is_served(const struct replay *replay);
