#pragma once

#include "cli/commands.h"

/* The record that starts a recording, and says what it is made with. */
void put_contents(struct stream *stream, const struct invocation *invocation);
