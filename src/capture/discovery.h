/*
 * Runs the survey in a thread of its own, so that a container which lives for a moment is named
 * even while the tracer is busy, and so that a slow runtime holds up nothing.
 */
#pragma once

#include "scope/survey.h"

struct discovery;

/* `wake_fd` is an eventfd that it writes when it has found something. */
struct discovery *discovery_start(struct survey *survey, int wake_fd, struct error *err);
void discovery_free(struct discovery *discovery);

/* Has it look now, and again at growing intervals. Any thread may call this. */
void discovery_poke(struct discovery *discovery);
/* Waits, but not for long, until a look that starts after this call has ended. */
void discovery_wait_for_look(struct discovery *discovery);
/* Takes what it has found. Returns when, on monotonic_ns(), its last finished look began. */
uint64_t discovery_take(struct discovery *discovery, target_list *found, struct error *refusal);
