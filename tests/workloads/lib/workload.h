/* What all workloads share: the gate that a test opens, clocks, and a way to use CPU time. */
#pragma once

#include <stdbool.h>
#include <time.h>

#define NS_PER_MS 1000000L

/*
 * Returns true when a round of work should start, and false when the program should end.
 *
 * If $GATE names a directory, the first call creates `ready` there, and each call waits for a
 * byte on its FIFO `gate`: 'g' to go, anything else to quit. Otherwise there is one round, at once.
 */
bool gate_wait(void);

/* Ends a round with what it measured, as JSON: in $GATE/report, or else on standard output. */
void gate_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the program with errno's message unless `ok`. */
void require(bool ok, const char *what);

/* The number in argv[index], or `fallback` if there are not that many arguments. */
long number_argument(int argc, char **argv, int index, long fallback);

long clock_ns(clockid_t clock);

/* Uses a fraction of a millisecond of CPU time, and makes no system call. */
void spin(void);
