/* Tells bpf/scope.h what the targets are. */
#pragma once

#include "capture/loader.h"
#include "scope/scope.h"

/* Before the load. */
int filter_configure(struct loader *loader, const struct scope *scope, struct error *err);
/* Before anything is attached: a verdict is never taken back. */
int filter_install(struct loader *loader, const struct scope *scope, struct error *err);
/* Once forks are followed. */
int filter_mark_processes(struct loader *loader, struct error *err);
