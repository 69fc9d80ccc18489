/* A target's processes that lived only briefly, or were killed for memory, in one interval. */
#pragma once

#include <stdbool.h>

#include "base/table.h"
#include "stream/records.h"

/* Those of one name. */
struct exited {
	const char *comm;
	uint32_t last_pid;
	uint64_t count, cpu_ns, life_ns;
};

struct exits {
	struct table by_comm[EXIT_KIND_COUNT];
	/* Samples in a close() that could only fail, and the highest RLIMIT_NOFILE among them. */
	uint64_t bad_closes, descriptor_limit;
	char closer[16];
};

/* Takes RECORD_EXITS and RECORD_BAD_CLOSE. Returns false if it is malformed. */
bool exits_add(struct exits *exits, const struct record *record);
/* The sums of all, with the name of those that used most CPU time. */
struct exited exits_total(const struct exits *exits, enum exit_kind kind);
void exits_clear(struct exits *exits);
