/* Whether tracing can work here, and what to change if not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/check.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define CHECK_COUNT 8

void checks_run(struct check checks[CHECK_COUNT]);
/* The few that cost nothing, for before a trace. Returns a negative errno. */
int checks_require_access(struct error *err);
/* Describes the first check that fails. Returns false if all pass. */
bool checks_explain_failure(struct error *err);
bool may_load_bpf(void);
/* From perf_event_paranoid 3 on, Debian and Ubuntu keep perf events for CAP_SYS_ADMIN. */
bool perf_needs_admin(void);
