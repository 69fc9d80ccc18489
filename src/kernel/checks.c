#include "kernel/checks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/capabilities.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/perf_buffer.h"
#include "kernel/call_events.h"
#include "scope/containers.h"

#define INITIAL_USER_NAMESPACE_INODE 0xEFFFFFFDU

printf_like(4) static void conclude(struct check *check, enum check_status status,
				    const char *advice, const char *format, ...)
{
	va_list arguments;

	check->status = status;
	check->advice = advice;
	va_start(arguments, format);
	vsnprintf(check->detail, sizeof(check->detail), format, arguments);
	va_end(arguments);
}

static bool is_in_user_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/user", &status) == 0 &&
	       status.st_ino != INITIAL_USER_NAMESPACE_INODE;
}

bool may_load_bpf(void)
{
	return !is_in_user_namespace() &&
	       (has_capability(CAP_SYS_ADMIN) ||
		(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)));
}

static void check_privileges(struct check *check)
{
	if (is_in_user_namespace())
		conclude(check, CHECK_FAILED, "run ctbpf as root on the host, with sudo",
			 "this is a user namespace, whose root has no privilege to load BPF");
	else if (!may_load_bpf())
		conclude(
			check, CHECK_FAILED,
			"run ctbpf as root, with sudo; in a container, use --privileged; or have `ctbpf serve` run on the host, and mount /run/ctbpf",
			"no privilege to trace: CAP_BPF and CAP_PERFMON are needed");
	else if (!has_capability(CAP_SYS_PTRACE) ||
		 !(has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE)))
		conclude(check, CHECK_WARNING,
			 "add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or use sudo",
			 "can trace, but cannot read other users' programs for their names");
	else
		conclude(check, CHECK_OK, NULL, "may load BPF and read containers' files");
}

static void check_proc(struct check *check)
{
	char self[32] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, NULL, 10) == getpid())
		conclude(check, CHECK_OK, NULL, "/proc shows this pid namespace");
	else
		conclude(check, CHECK_FAILED, "run: mount -t proc proc /proc",
			 "/proc is missing, or belongs to another pid namespace");
}

static void check_lockdown(struct check *check)
{
	cleanup_free char *modes = file_read("/sys/kernel/security/lockdown");
	char mode[32] = "none";

	if (modes)
		sscanf(strchrnul(modes, '['), "[%31[a-z]", mode);
	/* securityfs may not be mounted, but this is what the mode takes away. */
	else if (may_load_bpf() &&
		 libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_probe_read_user,
					 NULL) == 1 &&
		 libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_probe_read_kernel,
					 NULL) == 0)
		strcpy(mode, "confidentiality");

	if (strcmp(mode, "confidentiality") == 0)
		conclude(
			check, CHECK_FAILED, "boot with lockdown=integrity or lockdown=none",
			"kernel lockdown is in confidentiality mode, which forbids BPF to read the kernel");
	else
		conclude(check, CHECK_OK, NULL, "BPF may read the kernel%s",
			 strcmp(mode, "integrity") == 0 ? " (integrity mode)" : "");
}

static void check_btf(struct check *check)
{
	if (access(BTF_PATH, R_OK) == 0)
		conclude(check, CHECK_OK, NULL, BTF_PATH);
	else
		conclude(check, CHECK_FAILED,
			 "mount /sys, or use a kernel built with CONFIG_DEBUG_INFO_BTF=y",
			 "the kernel's type information (BTF) is not at " BTF_PATH);
}

static bool has_member(const struct btf *types, const struct btf_type *type, const char *name)
{
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;

		if (member->name_off
			    ? strcmp(btf__name_by_offset(types, member->name_off), name) == 0
			    : has_member(types, btf__type_by_id(types, member->type), name))
			return true;
	}
	return false;
}

/* Read from the kernel's types, which needs no privilege. Returns what is missing, or NULL. */
static const char *missing_feature(const struct btf *types)
{
	static const struct {
		const char *function, *feature;
	} needed[] = {
		{ "bpf_ringbuf_output", "the BPF ring buffer" },
		{ "bpf_loop", "bpf_loop" },
		{ "bpf_task_storage_get", "BPF task storage" },
		{ "bpf_mem_cache_alloc", "BPF maps that grow inside a probe" },
		{ "bpf_get_stack_raw_tp", "BPF tracing (CONFIG_BPF_EVENTS)" },
	};

	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (btf__find_by_name_kind(types, needed[i].function, BTF_KIND_FUNC) < 0)
			return needed[i].feature;
	if (btf__find_by_name_kind(types, "btf_trace_sys_enter", BTF_KIND_TYPEDEF) < 0)
		return "system call tracepoints (CONFIG_FTRACE_SYSCALLS)";
	if (!has_member(types,
			btf__type_by_id(types,
					btf__find_by_name_kind(types, "cgroup", BTF_KIND_STRUCT)),
			"ancestors"))
		return "the list of a cgroup's ancestors";
	return NULL;
}

static void check_kernel(struct check *check)
{
	struct btf *types = btf__parse_raw(BTF_PATH);
	const char *missing = types ? missing_feature(types) : NULL;
	struct utsname system;

	uname(&system);
	if (!types)
		conclude(check, CHECK_WARNING, NULL,
			 "Linux %s; its features cannot be read without BTF", system.release);
	else if (missing)
		conclude(check, CHECK_FAILED, "ctbpf needs Linux 6.1 or later",
			 "this kernel (%s) lacks %s", system.release, missing);
	else if (may_load_bpf() && call_events_are_needed() &&
		 !call_events_find(&(struct call_events){}))
		conclude(
			check, CHECK_WARNING,
			"run: mount -t tracefs none /sys/kernel/tracing; "
			"if perf_event_paranoid is 3, also give ctbpf CAP_SYS_ADMIN",
			"without trace events, Linux %s skips the probes of system calls on a busy CPU",
			system.release);
	else
		conclude(check, CHECK_OK, NULL, "Linux %s has every feature needed",
			 system.release);
	btf__free(types);
}

bool perf_needs_admin(void)
{
	return file_read_number("/proc/sys/kernel/perf_event_paranoid", 0) >= 3;
}

/* A seccomp profile or a security module can refuse what the capabilities allow. */
static void check_calls(struct check *check)
{
	if (!may_load_bpf()) {
		conclude(check, CHECK_WARNING, NULL,
			 "bpf() and perf_event_open() cannot be tried without privilege");
		return;
	}

	cleanup_fd int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 4, 1, NULL);
	int result = map < 0 ? map : perf_try_open();

	if (result < 0)
		conclude(
			check, map < 0 ? CHECK_FAILED : CHECK_WARNING,
			map >= 0 && perf_needs_admin() && !has_capability(CAP_SYS_ADMIN)
				? "give ctbpf CAP_SYS_ADMIN, since kernel.perf_event_paranoid is 3 or more"
				: "allow the call in the seccomp profile or security module that confines ctbpf",
			"%s is refused: %s",
			map < 0 ? "bpf()" : "perf_event_open(), which `profile` needs,",
			strerror(-result));
	else
		conclude(check, CHECK_OK, NULL, "bpf() and perf_event_open() work");
}

static void check_cgroups(struct check *check)
{
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	struct error err;
	bool has_v1 = false;

	if (cgroup_layout_read(&layout, &err) < 0) {
		conclude(check, CHECK_WARNING, "check that /proc is mounted", "%s", err.message);
		return;
	}
	array_for_each(mount, &layout.mounts)
		has_v1 |= mount->hierarchy != HIERARCHY_V2;
	if (!layout.mounts.count)
		conclude(check, CHECK_WARNING, "run: mount -t cgroup2 none /sys/fs/cgroup",
			 "none is mounted, so --container and --cgroup cannot work");
	else if (layout.mounts.items[0].hierarchy != HIERARCHY_V2)
		conclude(check, CHECK_OK, NULL, "v1 only");
	else
		conclude(check, CHECK_OK, NULL, "%s at %s", has_v1 ? "hybrid, with v2" : "pure v2",
			 layout.mounts.items[0].directory);
}

static void check_runtimes(struct check *check)
{
	cleanup(containers_release) struct containers containers = {};
	size_t running = 0;

	containers_discover(&containers);
	array_for_each(container, &containers.all)
		running += container_is_workload(container);
	if (*containers.trouble.message)
		conclude(check, CHECK_WARNING, "mend that, or trace by --cgroup", "%s",
			 containers.trouble.message);
	else
		conclude(check, CHECK_OK, NULL, "running containers: %zu", running);
}

/* In the order in which their failures explain each other. */
static const struct {
	const char *name;
	void (*run)(struct check *check);
} all_checks[CHECK_COUNT] = {
	{ "privileges", check_privileges },
	{ "proc", check_proc },
	{ "btf", check_btf },
	{ "kernel", check_kernel },
	{ "lockdown", check_lockdown },
	{ "calls", check_calls },
	{ "cgroups", check_cgroups },
	{ "runtimes", check_runtimes },
};

#define ACCESS_CHECKS 2
#define KERNEL_CHECKS 6

void checks_run(struct check checks[CHECK_COUNT])
{
	libbpf_set_print(NULL);
	for (size_t i = 0; i < CHECK_COUNT; i++) {
		checks[i] = (struct check){ .name = all_checks[i].name };
		all_checks[i].run(&checks[i]);
	}
}

static bool explain_first_failure(size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct check check = {};

		all_checks[i].run(&check);
		if (check.status == CHECK_FAILED) {
			error_format(err, "%s; %s", check.detail, check.advice);
			return true;
		}
	}
	return false;
}

int checks_require_access(struct error *err)
{
	return explain_first_failure(ACCESS_CHECKS, err) ? -EPERM : 0;
}

bool checks_explain_failure(struct error *err)
{
	return explain_first_failure(KERNEL_CHECKS, err);
}
