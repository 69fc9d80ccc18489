#pragma once

#include "bpf/sched_types.h"

/* The event that the kernel would have sent for this thread, with a copy of its stack. Free it. */
struct stack_event *sleeper_as_event(const struct sleeper *sleeper);
