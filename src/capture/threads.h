/* The part of bpf/sched.bpf.c that offcpu and runq-latency share. Without them it does nothing. */
#pragma once

#include "bpf/sched_types.h"
#include "capture/probe.h"

/* Before the load. */
void threads_enable(struct tracer *tracer);
/* Just before the trace starts. */
int threads_find(struct tracer *tracer, struct error *err);
/* Has the kernel account for every thread's time so far, before a flush. */
int threads_settle(struct tracer *tracer, enum settling occasion, struct error *err);
/* The trace's time up to which that went. On a busy machine the tracer goes on much later. */
uint64_t threads_settled_ns(const struct tracer *tracer);
