/* Counters, by the names that perf gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "bpf/stat_types.h"

struct counter_choice {
	char name[48]; /* as it is shown: an alias becomes the usual name */
	enum counter_source source;
	uint32_t type;
	uint64_t config;
	bool user_only;
	bool kernel_only;
};

struct counter_choices {
	struct counter_choice items[MAX_COUNTERS];
	size_t count;
};

/* Adds a name, or rNNNN, with an optional :u or :k. One that is there already is left out. */
int counters_choose(struct counter_choices *choices, const char *typed, struct error *err);
struct counter_choices counters_by_default(void);
