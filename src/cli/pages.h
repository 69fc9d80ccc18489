/* --format html. */
#pragma once

#include "cli/reading.h"
#include "view/diff_stacks.h"

/* These two return 0 or a negative errno, with the message in the reading's error. */
int page_of_reading(struct reading *reading, const struct output *output);
int page_of_diff(struct reading readings[WHEN_COUNT], const struct shown_diff *shown,
		 struct diff_stacks *cpu, struct diff_stacks *waits, const struct output *output);

/* Runs the invocation's command, and makes a page of that. Returns the exit status. */
int page_of_trace(struct invocation *invocation, struct error *err);
