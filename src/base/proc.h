/* What /proc says of a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_stat {
	char comm[64];
	bool is_dead; /* a zombie with no thread left */
	bool is_kernel_thread;
	uint64_t start_ticks; /* since boot */
};

bool proc_read_stat(pid_t pid, struct proc_stat *stat);
/* Wall-clock time, up to a tick early. */
int64_t proc_started_ns(const struct proc_stat *stat);
/*
 * When anybody first looked at its folder in /proc, or INT64_MAX. Unlike the above, and like a
 * file's times, this stays put when the wall clock is set.
 */
int64_t proc_first_seen_ns(pid_t pid);
/* The last number on a line of the status file, such as "NSpid"; or -1. */
long proc_status_number(pid_t pid, const char *key);
/* Whether the thread is blocked, and has blocked just that many times in its life. */
bool proc_is_still_blocked(pid_t tid, uint64_t times);

struct proc_mapping {
	uint64_t start, end, offset;
	uint64_t dev, ino;
	bool is_executable;
	const char *path;
};

/* Parses the next line of a maps file, in place. */
bool proc_next_mapping(char **text, struct proc_mapping *mapping);
