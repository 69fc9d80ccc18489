#include "cli/run_trace.h"

const struct command syscall_latency_command = {
	.name = "syscall-latency",
	.summary = "Which system calls are slow or failing?",
	.example = "--container web --syscall fsync,read -i 1",
	.option_groups = OPTIONS_SYSCALL | OPTIONS_SLOW | OPTIONS_STACKS | OPTIONS_SUMS | OPTIONS_SCOPE | OPTIONS_TRACE | OPTIONS_OUTPUT,
	.run = run_trace,
	.probes = PROBE_BIT(PROBE_SYSCALL),
	.views = {
		[FORMAT_TEXT] = view_syscalls_text,
		[FORMAT_JSON] = view_syscalls_json,
	},
};
