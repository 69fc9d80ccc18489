/* For --syscall: the kernel's functions for the chosen calls, and the probes on them. */
#pragma once

#include "capture/probe.h"

#define CALL_FUNCTIONS_REFUSED "this kernel refuses a probe on one call"
/* As many as bpf/call_function.bpf.c has programs for. */
#define MAX_CALL_FUNCTIONS 12

struct call_functions {
	/*
	 * The caller sets it where a call needs trace events (kernel/call_events.h). The probes are
	 * then kprobes, which are not preempted either.
	 */
	long exit_event_id;
	char *names[MAX_CALL_FUNCTIONS];
	size_t count;
	const char *seccomp;
};

/* Before the load. Returns NULL, or why the probes that see every call are needed, to be freed. */
char *call_functions_enable(struct call_functions *functions, struct tracer *tracer);
/* False if the kernel refuses; nothing is attached then. */
bool call_functions_attach(const struct call_functions *functions, struct loader *loader);
/* Once no call from before the trace is open. */
void call_functions_leave_other_calls(struct loader *loader);
void call_functions_release(struct call_functions *functions);
/* Such probes then attach as usual, and never run. */
bool call_functions_are_switched_off(void);
