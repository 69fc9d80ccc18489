#include "kernel/call_events.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/parse.h"
#include "base/perf_buffer.h"
#include "kernel/programs.h"

/* The change that let programs sleep at a system call also let the others be preempted there. */
static bool has_sleepable_tracepoints(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);

	return program_type_loads(BPF_PROG_TYPE_TRACEPOINT, &options);
}

static bool is_preempting_mode(const char *mode)
{
	return !after_prefix(mode, "none") && !after_prefix(mode, "voluntary");
}

/* Only debugfs has the mode in force. Where that is absent or locked down, the boot's is left. */
bool preempts_kernel_code(void)
{
	cleanup_free char *modes = file_read("/sys/kernel/debug/sched/preempt");
	const char *chosen = modes ? strchr(modes, '(') : NULL;

	if (chosen)
		return is_preempting_mode(chosen + 1);

	cleanup_free char *arguments = file_read("/proc/cmdline");
	const char *mode = "";

	for (char *rest = arguments, *word; (word = strsep(&rest, " ")) && strcmp(word, "--") != 0;)
		mode = after_prefix(word, "preempt=") ?: mode;
	return is_preempting_mode(mode);
}

bool call_events_are_needed(void)
{
	return preempts_kernel_code() && has_sleepable_tracepoints();
}

long trace_event_find(const char *name)
{
	cleanup_free char *path = must_format("/sys/kernel/tracing/events/%s/id", name);

	return perf_try_open() == 0 ? file_read_number(path, 0) : 0;
}

int trace_event_attach(long id, const struct bpf_program *program)
{
	/* It stays disabled, and so counts nothing. Its program runs all the same, on every CPU. */
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .config = id,
					 .disabled = true };
	cleanup_fd int fd = perf_open(&event, sched_getcpu());

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) < 0)
		return -errno;
	return take_fd(&fd);
}

bool call_events_find(struct call_events *events)
{
	events->enter_id = trace_event_find("raw_syscalls/sys_enter");
	events->exit_id = trace_event_find("raw_syscalls/sys_exit");
	return events->enter_id && events->exit_id;
}
