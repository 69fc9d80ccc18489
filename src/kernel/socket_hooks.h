/* Where this kernel lets a probe see sends and receives. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

struct socket_hooks {
	/* The tracepoints of Linux 6.3 and later; or else kprobes on the functions. */
	bool has_events;
	bool has_kprobes;
	/* Until Linux 6.5, sendfile() and splice() do not pass where other sends do. */
	bool has_sendpage;
};

/* Returns false if there is neither. */
bool socket_hooks_find(struct socket_hooks *hooks, const struct btf *types);
