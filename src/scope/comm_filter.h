#pragma once

#include "base/error.h"
#include "bpf/events.h"

/* Adds a shell pattern for --comm to a filter that started as zeros. */
int comm_filter_add(struct comm_filter *filter, const char *pattern, struct error *err);
