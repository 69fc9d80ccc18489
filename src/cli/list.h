#pragma once

#include "cli/commands.h"

/* From this machine's runtimes, or from the server. On success `err` may say what is missing. */
int listing_fetch(struct listing *listing, const struct invocation *invocation, struct error *err);
void listing_release(struct listing *listing);
