/*
 * Runs the survey in a thread of its own, so that a container which lives for a moment is named
 * even while the tracer is busy, and so that a slow runtime holds up nothing.
 */
#pragma once

#include "scope/survey.h"

struct scout;

/* `wake_fd` is an eventfd that it writes when it has found something. */
struct scout *scout_start(struct survey *survey, int wake_fd, struct error *err);
void scout_free(struct scout *scout);

/* Has it look now, and again at growing intervals. Any thread may call this. */
void scout_poke(struct scout *scout);
/* Waits, but not for long, until a look that starts after this call has ended. */
void scout_wait_for_look(struct scout *scout);
/* Takes what it has found. Returns when, on monotonic_ns(), its last finished look began. */
uint64_t scout_take(struct scout *scout, target_list *found, struct error *refusal);
