/*
 * Since Linux 7.2 a tp_btf program can be preempted at a system call, and until that task runs
 * again the kernel skips the program for all others on its CPU. The trace events of raw_syscalls
 * cost more, and need tracefs for their ids, but are never preempted. The same holds for a socket's
 * sends and receives.
 */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

struct call_events {
	long enter_id, exit_id;
};

/* True where that cannot be found out. */
bool preempts_kernel_code(void);
bool call_events_are_needed(void);
/* False if tracefs or perf events are out of reach, as with Debian's perf_event_paranoid of 3. */
bool call_events_find(struct call_events *events);
/* The id of an event such as "sock/sock_send_length", or 0 if it is out of reach in the same way.
 */
long trace_event_find(const char *name);
/* The program runs until the result, a descriptor or a negative errno, is closed. */
int trace_event_attach(long id, const struct bpf_program *program);
