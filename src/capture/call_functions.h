/* For --syscall: the kernel's functions for the chosen calls, and the probes on them. */
#pragma once

#include "capture/probe.h"

#define CALL_FUNCTIONS_REFUSED "this kernel refuses a probe on one call"

/* Before the load. Returns NULL, or why the probes that see every call are needed, to be freed. */
char *call_functions_enable(struct tracer *tracer);
/* False if the kernel refuses; nothing is attached then. */
bool call_functions_attach(struct loader *loader);
/* Such probes then attach as usual, and never run. */
bool call_functions_are_switched_off(void);
