/*
 * How SIGINT and SIGTERM end the process. A thread does nothing but wait for them, so they work
 * wherever the other threads are blocked.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* Before any other thread is made. The first signal ends the process, unless it was ignored. */
int ending_watch(struct error *err);
/* The same, but the first signal is only a request, and the second ends the process. */
int ending_watch_patiently(struct error *err);
/* For a helper, which ends with its parent and not at a signal that was sent to them both. */
int ending_watch_parent(struct error *err);

/* Readable when there is a request to take. */
int ending_request_fd(void);
/* False if there is none, or if it has been taken. */
bool ending_take_request(siginfo_t *request);
/* Takes SIGINT and SIGTERM out of a mask, unless they were blocked when the process began. */
void ending_unblock(sigset_t *mask);

/* What must not outlast a forced end: one file, or NULL; and one child, or 0. */
void ending_removes(const char *path);
void ending_kills(pid_t child);
/* What to call, from another thread, before a forced end. */
void ending_calls(void (*function)(void));
