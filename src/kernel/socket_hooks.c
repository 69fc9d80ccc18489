#include "kernel/socket_hooks.h"

#include <unistd.h>

#include "base/memory.h"
#include "kernel/kernel_types.h"

static bool can_use_kprobes(const struct btf *types)
{
	/* Those that a kernel may have as a module, or not at all. */
	static const char *const functions[] = { "inet6_sendmsg", "unix_stream_read_actor" };

	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (!kernel_has_function(types, functions[i]))
			return false;
	return access("/sys/bus/event_source/devices/kprobe/type", R_OK) == 0;
}

bool socket_hooks_find(struct socket_hooks *hooks, const struct btf *types)
{
	/* The load will say what is wrong. */
	*hooks = (struct socket_hooks){ .has_events = true };
	if (!types)
		return true;
	hooks->has_events = kernel_has_socket_events(types);
	hooks->has_kprobes = can_use_kprobes(types);
	hooks->has_sendpage = hooks->has_kprobes && kernel_has_function(types, "inet_sendpage");
	return hooks->has_events || hooks->has_kprobes;
}
