#include "capture/call_functions.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"
#include "capture/syscall_names.h"
#include "kernel/call_events.h"
#include "kernel/kernel_types.h"

#define TRAMPOLINE_PREFIX "call_function_"
#define KPROBE_PREFIX "call_kprobe_"

/*
 * The calls whose functions are known. Nothing in the kernel says which function serves a 32-bit
 * call, and a wrong guess would silently count nothing. Those that resume through restart_syscall
 * are left out, since that has no function to attach to on some kernels.
 */
static const struct known_call {
	const char *name;
	const char *compat; /* after "__ia32_"; NULL for "sys_" and the name */
} known_calls[] = {
	{ "accept4", NULL },
	{ "close", NULL },
	{ "connect", NULL },
	{ "epoll_wait", NULL },
	{ "fallocate", "sys_ia32_fallocate" },
	{ "fcntl", "compat_sys_fcntl64" },
	{ "fdatasync", NULL },
	{ "flock", NULL },
	{ "fsync", NULL },
	{ "ftruncate", "compat_sys_ftruncate" },
	{ "getdents64", NULL },
	{ "getrandom", NULL },
	{ "io_submit", "compat_sys_io_submit" },
	{ "io_uring_enter", NULL },
	{ "ioctl", "compat_sys_ioctl" },
	{ "madvise", NULL },
	{ "mkdir", NULL },
	{ "mmap", "compat_sys_ia32_mmap" },
	{ "mprotect", NULL },
	{ "msync", NULL },
	{ "munmap", NULL },
	{ "open", "compat_sys_open" },
	{ "openat", "compat_sys_openat" },
	{ "pread64", "sys_ia32_pread64" },
	{ "preadv", "compat_sys_preadv" },
	{ "pwrite64", "sys_ia32_pwrite64" },
	{ "pwritev", "compat_sys_pwritev" },
	{ "read", NULL },
	{ "readv", NULL },
	{ "recvfrom", "compat_sys_recvfrom" },
	{ "recvmsg", "compat_sys_recvmsg" },
	{ "rename", NULL },
	{ "renameat", NULL },
	{ "renameat2", NULL },
	{ "sendmsg", "compat_sys_sendmsg" },
	{ "sendto", NULL },
	{ "splice", NULL },
	{ "statx", NULL },
	{ "sync_file_range", "sys_ia32_sync_file_range" },
	{ "syncfs", NULL },
	{ "unlink", NULL },
	{ "unlinkat", NULL },
	{ "wait4", "compat_sys_wait4" },
	{ "write", NULL },
	{ "writev", NULL },
};

void call_functions_release(struct call_functions *functions)
{
	for (size_t i = 0; i < functions->count; i++)
		free(functions->names[i]);
}

/* NULL if it is not known. The caller frees it. */
static char *function_of(const char *name, enum call_abi abi)
{
	for (const struct known_call *call = known_calls;
	     call < known_calls + COUNT_OF(known_calls); call++) {
		if (strcmp(call->name, name) != 0)
			continue;
		if (abi == ABI_NATIVE)
			return must_format("__x64_sys_%s", name);
		return call->compat ? must_format("__ia32_%s", call->compat)
				    : must_format("__ia32_sys_%s", name);
	}
	return NULL;
}

static char *find_functions(struct call_functions *functions, const struct capture_options *options,
			    const struct btf *kernel)
{
	int abi_count = kernel_has_function(kernel, "__ia32_sys_read") ? ABI_COUNT : 1;

	for (int abi = 0; abi < abi_count; abi++) {
		for (int number = 0; number < MAX_CHOSEN_CALL; number++) {
			if (!options->chosen_calls[abi][number])
				continue;

			cleanup_free char *name = syscall_name(abi, number);
			cleanup_free char *function = function_of(name, abi);

			if (!function || !kernel_has_function(kernel, function))
				return must_format("%s cannot be probed by itself here", name);
			if (functions->count == MAX_CALL_FUNCTIONS)
				return must_format("more than %d calls are chosen",
						   MAX_CALL_FUNCTIONS / abi_count);
			functions->names[functions->count++] = take_pointer(function);
		}
	}
	return NULL;
}

/* A kernel may forbid such probes, and the whole load would then fail. */
static bool may_probe(const struct btf *kernel, const char *function)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
		    .attach_btf_id = btf__find_by_name_kind(kernel, function, BTF_KIND_FUNC));

	return program_type_loads(BPF_PROG_TYPE_TRACING, &options);
}

static void aim(struct loader *loader, const char *role, int index, const char *function)
{
	cleanup_free char *name = must_format(TRAMPOLINE_PREFIX "%s_%d", role, index);
	struct bpf_program *program = bpf_object__find_program_by_name(loader->bpf->obj, name);

	loader_enable_spare(program);
	bpf_program__set_attach_target(program, 0, function);
}

static const char *seccomp_function(struct loader *loader, const struct btf *kernel)
{
	loader->settings.seccomp_says_permitted =
		kernel_has_function(kernel, "__seccomp_permit_syscall");
	if (loader->settings.seccomp_says_permitted)
		return "__seccomp_permit_syscall";
	return kernel_has_function(kernel, "__secure_computing") ? "__secure_computing" : NULL;
}

bool call_functions_are_switched_off(void)
{
	return file_read_number("/proc/sys/kernel/ftrace_enabled", 1) == 0;
}

static bool enable_trampolines(const struct call_functions *functions, struct loader *loader)
{
	for (size_t i = 0; i <= functions->count; i++)
		if (!may_probe(loader_kernel_types(loader),
			       i < functions->count ? functions->names[i] : functions->seccomp))
			return false;
	for (size_t i = 0; i < functions->count; i++) {
		aim(loader, "enter", i, functions->names[i]);
		aim(loader, "leave", i, functions->names[i]);
	}
	loader_enable_spare(loader->bpf->progs.call_function_earlier);
	loader_enable_spare(loader->bpf->progs.call_function_denial);
	bpf_program__set_attach_target(loader->bpf->progs.call_function_denial, 0,
				       functions->seccomp);
	return true;
}

static void enable_kprobes(struct loader *loader)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, loader->bpf->obj)
		if (after_prefix(bpf_program__name(program), KPROBE_PREFIX))
			loader_enable_spare(program);
}

char *call_functions_enable(struct call_functions *functions, struct tracer *tracer)
{
	struct loader *loader = &tracer->loader;
	const struct btf *kernel = loader_kernel_types(loader);

	functions->seccomp = kernel ? seccomp_function(loader, kernel) : NULL;
	if (tracer->options->slower_than_ns)
		return must_copy_string("--slower-than takes stacks");
	/*
	 * A trampoline is skipped in the same way as a tp_btf probe, on any version. Kprobes are no
	 * way out before Linux 7.2: up to 6.13 they follow only a few returns at a time, and after
	 * that a second one on a function can crash the kernel.
	 */
	if (!functions->exit_event_id && preempts_kernel_code())
		return must_copy_string(
			"this kernel may preempt a probe on one call, and then skip it");
	if (call_functions_are_switched_off())
		return must_copy_string("kernel.ftrace_enabled is 0");
	if (!functions->seccomp)
		return must_copy_string("this kernel shows seccomp's denials in no other way");

	char *obstacle = find_functions(functions, tracer->options, kernel);

	if (obstacle)
		return obstacle;
	if (functions->exit_event_id)
		enable_kprobes(loader);
	else if (!enable_trampolines(functions, loader))
		return must_copy_string(CALL_FUNCTIONS_REFUSED);
	return NULL;
}

static bool is_hook(const struct bpf_program *program)
{
	const char *name = bpf_program__name(program);

	return bpf_program__autoload(program) &&
	       (after_prefix(name, TRAMPOLINE_PREFIX) || after_prefix(name, KPROBE_PREFIX));
}

/* Entries come last in both, so that no call is begun whose end nothing would see. */
static int attach_trampolines(struct loader *loader, struct error *err)
{
	struct bpf_program *program;
	int result = 0;

	for (int is_entry = false; is_entry <= true; is_entry++)
		bpf_object__for_each_program(program, loader->bpf->obj)
			if (!result && is_hook(program) &&
			    (bpf_program__expected_attach_type(program) == BPF_TRACE_FENTRY) ==
				    is_entry)
				result = loader_attach_spare(loader, program, err);
	return result;
}

static int attach_kprobes(const struct call_functions *functions, struct loader *loader,
			  struct error *err)
{
	const char **names = (const char **)functions->names, *seccomp = functions->seccomp;
	const struct probes *bpf = loader->bpf;

	if (loader_attach_to_event(loader, bpf->progs.call_kprobe_earlier, functions->exit_event_id,
				   err) < 0 ||
	    loader_attach_to_functions(loader, bpf->progs.call_kprobe_denial, &seccomp, 1, err) <
		    0 ||
	    loader_attach_to_functions(loader, bpf->progs.call_kprobe_leave, names,
				       functions->count, err) < 0)
		return -EIO;
	return loader_attach_to_functions(loader, bpf->progs.call_kprobe_enter, names,
					  functions->count, err);
}

bool call_functions_attach(const struct call_functions *functions, struct loader *loader)
{
	struct bpf_program *program;
	struct error ignored;
	int result = functions->exit_event_id ? attach_kprobes(functions, loader, &ignored)
					      : attach_trampolines(loader, &ignored);

	bpf_object__for_each_program(program, loader->bpf->obj)
		if (result < 0 && is_hook(program))
			loader_detach(loader, program);
	loader->live->hooks_call_functions = !result;
	return !result;
}

void call_functions_leave_other_calls(struct loader *loader)
{
	loader_detach(loader, loader->bpf->progs.call_function_earlier);
	loader_detach(loader, loader->bpf->progs.call_kprobe_earlier);
}
