#include "kernel/socket_hooks.h"

#include <bpf/btf.h>
#include <unistd.h>

#include "base/memory.h"

static bool has_function(const struct btf *types, const char *name)
{
	return btf__find_by_name_kind(types, name, BTF_KIND_FUNC) > 0;
}

static bool can_use_kprobes(const struct btf *types)
{
	/* Those that a kernel may have as a module, or not at all. */
	static const char *const functions[] = { "inet6_sendmsg", "unix_stream_read_actor" };

	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (!has_function(types, functions[i]))
			return false;
	return access("/sys/bus/event_source/devices/kprobe/type", R_OK) == 0;
}

bool socket_hooks_find(struct socket_hooks *hooks)
{
	struct btf *types = btf__load_vmlinux_btf();

	/* The load will say what is wrong. */
	*hooks = (struct socket_hooks){ .has_events = true };
	if (!types)
		return true;
	hooks->has_events =
		btf__find_by_name_kind(types, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF) > 0;
	hooks->has_kprobes = can_use_kprobes(types);
	hooks->has_sendpage = hooks->has_kprobes && has_function(types, "inet_sendpage");
	btf__free(types);
	return hooks->has_events || hooks->has_kprobes;
}
