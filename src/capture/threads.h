/* The part of bpf/sched.bpf.c that offcpu and runq-latency share. Without them it does nothing. */
#pragma once

#include "capture/probe.h"

/* Before the load. */
void threads_enable(struct tracer *tracer);
/* Just before the trace starts. */
int threads_find(struct tracer *tracer, struct error *err);
/* Has the kernel account for every thread's time so far, before a flush. */
int threads_settle(struct tracer *tracer, bool is_interval_end, struct error *err);
void threads_summarize(struct tracer *tracer);
