/* The part of bpf/sched.bpf.c that offcpu and runq-latency share. Without them it does nothing. */
#pragma once

#include "capture/probe.h"

/* Before the load. */
void threads_enable(struct tracer *tracer);
/* Just before the trace starts. */
int threads_find(struct tracer *tracer, struct error *err);
/* No time after this instant counts. Returns it as the trace's time, or 0. */
uint64_t threads_cut_off(struct tracer *tracer);
/* Has the kernel account for every thread's time so far, before a flush. */
int threads_settle(struct tracer *tracer, bool is_interval_end, struct error *err);
