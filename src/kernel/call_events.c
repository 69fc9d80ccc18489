#include "kernel/call_events.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/perf_buffer.h"

#define EVENTS "/sys/kernel/tracing/events/raw_syscalls/"

bool call_events_are_needed(void)
{
	cleanup_free char *arguments = file_read("/proc/cmdline");
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, "7.2") >= 0 && strstr(system.version, "PREEMPT") &&
	       !(arguments && strstr(arguments, "preempt=none"));
}

/* With Debian's perf_event_paranoid of 3, no event opens without CAP_SYS_ADMIN. */
static bool may_open_events(void)
{
	struct perf_event_attr nothing = { .type = PERF_TYPE_SOFTWARE,
					   .config = PERF_COUNT_SW_DUMMY,
					   .disabled = true };
	cleanup_fd int fd = perf_open(&nothing, 0, -1);

	return fd >= 0 || (errno != EACCES && errno != EPERM);
}

bool call_events_find(struct call_events *events)
{
	events->enter_id = file_read_number(EVENTS "sys_enter/id", 0);
	events->exit_id = file_read_number(EVENTS "sys_exit/id", 0);
	return events->enter_id && events->exit_id && may_open_events();
}
