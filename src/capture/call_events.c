#include "capture/call_events.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/file.h"

#define EVENTS "/sys/kernel/tracing/events/raw_syscalls/"

bool call_events_are_needed(void)
{
	cleanup_free char *arguments = file_read("/proc/cmdline");
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, "7.2") >= 0 && strstr(system.version, "PREEMPT") &&
	       !(arguments && strstr(arguments, "preempt=none"));
}

bool call_events_find(struct call_events *events)
{
	events->enter_id = file_read_number(EVENTS "sys_enter/id", 0);
	events->exit_id = file_read_number(EVENTS "sys_exit/id", 0);
	return events->enter_id && events->exit_id;
}
