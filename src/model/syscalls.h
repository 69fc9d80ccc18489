/* One target's system calls in one interval. */
#pragma once

#include <stdbool.h>

#include "model/histogram.h"
#include "model/tally.h"
#include "stream/records.h"

struct syscall_summary {
	const char *name;
	struct histogram latency;
	uint64_t denied;
	struct table errors; /* a tally */
};

struct waiting_call {
	char *name;
	struct record_thread thread;
	uint64_t age_ns;
	bool before_trace;
};

typedef ARRAY(struct waiting_call) waiting_calls;
typedef ARRAY(const struct syscall_summary *) syscall_list;

struct syscalls {
	uint64_t count;
	struct table by_name;
	waiting_calls in_flight;
	/* Began before the trace and returned in it. */
	waiting_calls began_earlier;
};

void syscalls_add_calls(struct syscalls *syscalls, const struct record *record);
void syscalls_add_open_call(struct syscalls *syscalls, const struct record *record);
/* Puts the oldest waiting calls first. */
void syscalls_finish(struct syscalls *syscalls);
void syscalls_clear(struct syscalls *syscalls);

/* Most time first. The caller frees the array. */
syscall_list syscalls_sorted(const struct syscalls *syscalls);
