/* The user-space half of bpf/move.bpf.c. */
#pragma once

#include "capture/probe.h"

/* Has the kernel compare every thread's place with the last. */
int moves_check(struct tracer *tracer, struct error *err);
void moves_handle(struct tracer *tracer, const struct event *event);
