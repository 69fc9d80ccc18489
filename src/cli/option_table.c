#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "capture/block_devices.h"
#include "capture/syscall_names.h"
#include "cli/formats.h"
#include "cli/options.h"
#include "export/listener.h"
#include "model/net.h"
#include "scope/comm_filter.h"
#include "serve/policy.h"
#include "serve/protocol.h"

/* The kernel's clock event fires no faster. */
#define MAX_SAMPLE_HZ 100000
#define MIN_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_MAP_SIZE (1 << 24)
#define MAX_WATCHED_TARGETS 65536

/* Calls `apply` with each item of a list that commas or blanks separate. */
static int apply_to_each(struct invocation *invocation, char *list, struct error *err,
			 int (*apply)(struct invocation *, char *, struct error *))
{
	int result = error_set(err, -EINVAL, "the list is empty");

	for (char *item; (item = strsep(&list, ", \t\r\n"));) {
		if (!*item)
			continue;
		*err->message = '\0';
		result = apply(invocation, item, err);
		if (result < 0)
			break;
	}
	return result;
}

static int add_selector(struct invocation *invocation, enum selector_kind kind, const char *value)
{
	*array_add(&invocation->selection.selectors) =
		(struct selector){ kind, must_copy_string(value) };
	return 0;
}

#define DEFINE_SELECTOR(name, kind)                                                    \
	static int name(struct invocation *invocation, char *value, struct error *err) \
	{                                                                              \
		(void)err;                                                             \
		return add_selector(invocation, kind, value);                          \
	}

DEFINE_SELECTOR(add_container, SELECT_CONTAINER)
DEFINE_SELECTOR(add_cgroup, SELECT_CGROUP)
DEFINE_SELECTOR(add_pidns, SELECT_PIDNS)
DEFINE_SELECTOR(add_namespace, SELECT_NAMESPACE)
DEFINE_SELECTOR(add_pod, SELECT_POD)
DEFINE_SELECTOR(add_label, SELECT_LABEL)
DEFINE_SELECTOR(add_image, SELECT_IMAGE)

static int add_excluded(struct invocation *invocation, char *value, struct error *err)
{
	(void)err;
	*array_add(&invocation->selection.excluded) = must_copy_string(value);
	return 0;
}

static int add_comm(struct invocation *invocation, char *value, struct error *err)
{
	return comm_filter_add(&invocation->selection.comm_filter, value, err);
}

static int set_grouping(struct invocation *invocation, char *value, struct error *err)
{
	static const struct {
		const char *name;
		enum split split;
	} groupings[] = {
		[BY_CONTAINER] = { "container", SPLIT_NONE },
		[BY_POD] = { "pod", SPLIT_NONE },
		[BY_PROCESS] = { "process", SPLIT_PROCESS },
		[BY_THREAD] = { "thread", SPLIT_THREAD },
		[BY_CGROUP_NAMESPACE] = { "cgroupns", SPLIT_CGROUP_NAMESPACE },
	};

	for (size_t by = 0; by < COUNT_OF(groupings); by++) {
		if (strcasecmp(value, groupings[by].name) == 0) {
			invocation->grouping = by;
			invocation->has_grouping = true;
			invocation->selection.wants_parts = by == BY_CONTAINER || by == BY_POD;
			invocation->capture.split = groupings[by].split;
			return 0;
		}
	}
	return error_set(err, -EINVAL, "expected container, pod, process, thread or cgroupns");
}

static int add_pid(struct invocation *invocation, char *value, struct error *err)
{
	uint64_t pid;

	return expect_count(value, INT32_MAX, &pid, err)
		       ?: add_selector(invocation, SELECT_PID, value);
}

static int add_pids(struct invocation *invocation, char *value, struct error *err)
{
	return apply_to_each(invocation, value, err, add_pid);
}

static int set_duration(struct invocation *invocation, char *value, struct error *err)
{
	invocation->has_duration = true;
	invocation->duration_ns = 0;
	if (strcasecmp(value, "forever") == 0 ||
	    expect_time(value, &invocation->duration_ns, err) == 0)
		return 0;
	error_append(err, "; or forever");
	return -EINVAL;
}

static int set_interval(struct invocation *invocation, char *value, struct error *err)
{
	int result = expect_time(value, &invocation->interval_ns, err);

	if (result == 0 && invocation->interval_ns < MIN_INTERVAL_NS)
		return error_set(err, -EINVAL, "the shortest interval is 10ms");
	return result;
}

static int set_min_blocked(struct invocation *invocation, char *value, struct error *err)
{
	if (!parse_duration(value, &invocation->capture.min_blocked_ns))
		return error_set(err, -EINVAL, "expected a time, such as 500us or 10ms");
	return 0;
}

static int set_blocked_state(struct invocation *invocation, char *value, struct error *err)
{
	if (strcasecmp(value, "sleep") == 0)
		invocation->capture.blocked_states |= BLOCKED_ASLEEP;
	else if (strcasecmp(value, "disk") == 0)
		invocation->capture.blocked_states |= BLOCKED_ON_DISK;
	else
		return error_set(err, -EINVAL, "expected sleep or disk");
	return 0;
}

static int set_format(struct invocation *invocation, char *value, struct error *err)
{
	invocation->has_format = true;
	return format_parse(invocation->command, value, &invocation->format, err);
}

static int set_output(struct invocation *invocation, char *value, struct error *err)
{
	(void)err;
	free(invocation->output_path);
	invocation->output_path = strcmp(value, "-") == 0 ? NULL : must_copy_string(value);
	return 0;
}

static int set_ring_size(struct invocation *invocation, char *value, struct error *err)
{
	uint64_t *size = &invocation->capture.ring_size;

	if (!parse_size(value, size) || *size < 4096 || *size > MAX_RING_SIZE)
		return error_set(err, -EINVAL, "expected a size from 4K to 1G");
	return 0;
}

static int set_unwind_mode(struct invocation *invocation, char *value, struct error *err)
{
	static const char *const names[] = {
		[UNWIND_AUTO] = "auto", [UNWIND_USER] = "user", [UNWIND_FRAME_POINTER] = "fp"
	};

	for (size_t mode = 0; mode < COUNT_OF(names); mode++) {
		if (strcasecmp(value, names[mode]) == 0) {
			invocation->capture.stacks.unwind_mode = mode;
			return 0;
		}
	}
	return error_set(err, -EINVAL, "expected auto, user or fp");
}

static int add_debug_directory(struct invocation *invocation, char *value, struct error *err)
{
	cleanup_fd int directory = open(value, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0)
		return error_from_errno(err, "expected a directory");
	*array_add(&invocation->capture.stacks.debug_directories) = must_copy_string(value);
	return 0;
}

static int choose_call(struct invocation *invocation, char *name, struct error *err)
{
	invocation->capture.choose_calls = true;
	if (syscall_choose(name, invocation->capture.chosen_calls))
		return 0;

	cleanup_free char *suggestion = syscall_suggest(name);

	if (suggestion)
		return error_set(err, -EINVAL, "unknown system call '%s'; did you mean %s?", name,
				 suggestion);
	return error_set(err, -EINVAL,
			 "unknown system call '%s'; use the names that syscall-latency prints",
			 name);
}

static int choose_calls(struct invocation *invocation, char *value, struct error *err)
{
	return apply_to_each(invocation, value, err, choose_call);
}

static int choose_device(struct invocation *invocation, char *name, struct error *err)
{
	for (size_t i = 0; i < MAX_CHOSEN_DEVICES; i++)
		if (!invocation->capture.devices[i])
			return block_device_find(name, &invocation->capture.devices[i], err);
	return error_set(err, -E2BIG, "at most %d devices can be chosen", MAX_CHOSEN_DEVICES);
}

static int choose_ports(struct invocation *invocation, char *value, struct error *err)
{
	struct capture_options *options = &invocation->capture;
	size_t before = options->port_count;
	uint64_t port;

	for (char *item; (item = strsep(&value, ","));) {
		if (!*trim(item))
			continue;
		if (options->port_count == MAX_CHOSEN_PORTS)
			return error_set(err, -E2BIG, "at most %d ports can be chosen",
					 MAX_CHOSEN_PORTS);
		if (expect_count(trim(item) + (*trim(item) == ':'), UINT16_MAX, &port, err) < 0)
			return -EINVAL;
		options->ports[options->port_count++] = port;
	}
	return options->port_count > before ? 0 : error_set(err, -EINVAL, "expected a port");
}

static int choose_devices(struct invocation *invocation, char *value, struct error *err)
{
	return apply_to_each(invocation, value, err, choose_device);
}

static int choose_event(struct invocation *invocation, char *name, struct error *err)
{
	return counters_choose(&invocation->capture.counters, name, err);
}

static int choose_events(struct invocation *invocation, char *value, struct error *err)
{
	return apply_to_each(invocation, value, err, choose_event);
}

static int choose_command(struct invocation *invocation, char *name, struct error *err)
{
	const struct command *chosen = command_named(name);

	if (chosen && chosen->probes) {
		*array_add(&invocation->chosen) = chosen;
		return 0;
	}
	error_format(err, "expected one of:");
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->probes)
			error_append(err, " %s", (*command)->name);
	return -EINVAL;
}

static int choose_commands(struct invocation *invocation, char *value, struct error *err)
{
	return apply_to_each(invocation, value, err, choose_command);
}

static int set_max_size(struct invocation *invocation, char *value, struct error *err)
{
	if (!parse_size(value, &invocation->max_size) || invocation->max_size < 4096)
		return error_set(err, -EINVAL, "expected a size of 4K or more, such as 100M");
	return 0;
}

static int set_from(struct invocation *invocation, char *value, struct error *err)
{
	return moment_set(&invocation->range.from, value, false, err);
}

static int set_to(struct invocation *invocation, char *value, struct error *err)
{
	return moment_set(&invocation->range.to, value, true, err);
}

static int set_before(struct invocation *invocation, char *value, struct error *err)
{
	return moments_set(&invocation->before, value, err);
}

static int set_after(struct invocation *invocation, char *value, struct error *err)
{
	return moments_set(&invocation->after, value, err);
}

static int set_store_size(struct invocation *invocation, char *value, struct error *err)
{
	if (!parse_size(value, &invocation->capture.stacks.store_size))
		return error_set(err, -EINVAL, "expected a size, such as 0, 500M or 4G");
	return 0;
}

#define FIELD(field) .field_at = offsetof(struct invocation, field)
#define FLAG(field) FIELD(field)
#define TEXT(field) FIELD(field), .kind = FIELD_TEXT
#define TIME(field) FIELD(field), .kind = FIELD_TIME
#define COUNT(field, most) FIELD(field), .kind = FIELD_COUNT, .max = (most)

const struct option_spec option_specs[] = {
	{ OPTIONS_RECORD, 'o', "output", "FILE", "write there (default " DEFAULT_RECORDING ")",
	  .apply = set_output },
	{ OPTIONS_RECORD, 0, "dir", "DIR", "keep recording there, and drop the oldest",
	  TEXT(folder_path) },
	{ OPTIONS_RECORD, 0, "with", "COMMAND,...", "what to record (default profile; see --dir)",
	  .apply = choose_commands },
	{ OPTIONS_RECORD, 0, "max-size", "SIZE", "stop before that; with --dir, keep that (1G)",
	  .apply = set_max_size },
	{ OPTIONS_RECORD, 0, "keep-last", "TIME",
	  "drop what is older, as it runs (with --dir, 24h)", TIME(keep_last_ns) },
	{ OPTIONS_RECORD, 0, "no-store", NULL, "copy no file to the store", FLAG(skips_store) },
	{ OPTIONS_RECORD, 0, "store-size", "SIZE", "what the store may keep (default 4G)",
	  .apply = set_store_size },
	{ OPTIONS_STORE, 0, "max-size", "SIZE", "what prune leaves (default 4G)",
	  .apply = set_store_size },

	{ OPTIONS_EXPORT, 0, "listen", "ADDR:PORT", "serve HTTP there (default " DEFAULT_LISTEN ")",
	  TEXT(listen) },
	{ OPTIONS_EXPORT, 0, "with", "COMMAND,...", "which metrics (default: not net-latency, why)",
	  .apply = choose_commands },
	{ OPTIONS_EXPORT, 0, "pprof", NULL, "also serve profiles, to anybody who can connect",
	  FLAG(serves_profiles) },
	{ OPTIONS_EXPORT, 0, "max-calls", "N", "a container's calls with own series (default 20)",
	  COUNT(max_calls, MAX_CHOSEN_CALL) },
	{ OPTIONS_EXPORT, 0, "max-endpoints", "N", "likewise its peers, listeners, DNS names (10)",
	  COUNT(max_endpoints, MAX_NET_ENDPOINTS) },
	{ OPTIONS_EXPORT, 0, "linger", "TIME", "how long ended containers stay (default 1m)",
	  TIME(linger_ns) },

	{ OPTIONS_DIFF, 0, "before", "FROM..TO", "only this time of BEFORE, as for --from and --to",
	  .apply = set_before },
	{ OPTIONS_DIFF, 0, "after", "FROM..TO", "only this time of AFTER, which may be left out",
	  .apply = set_after },
	{ OPTIONS_REPORT, 0, "view", "COMMAND", "what to show (default: the first; in diff, all)",
	  .apply = choose_command },
	{ OPTIONS_TIMELINE, 0, "timeline", NULL, "when it happened: spikes, restarts and OOM kills",
	  FLAG(wants_timeline) },
	{ OPTIONS_REPORT, 0, "from", "TIME", "03:09, a date and time, 2m in, or -10m from the end",
	  .apply = set_from },
	{ OPTIONS_REPORT, 0, "to", "TIME", "where to end, written likewise", .apply = set_to },
	{ OPTIONS_PROFILE, 'F', "frequency", "HZ",
	  "samples for each second of CPU time (default 99)",
	  COUNT(capture.sample_hz, MAX_SAMPLE_HZ), .is_served = true },
	{ OPTIONS_PROFILE, 0, "user-only", NULL, "leave out the kernel's frames",
	  FLAG(capture.user_only), .is_filter = true, .is_served = true },
	{ OPTIONS_PROFILE, 0, "kernel-only", NULL, "only time in the kernel, and only its frames",
	  FLAG(capture.kernel_only), .is_filter = true, .is_served = true },

	{ OPTIONS_SYSCALL, 0, "syscall", "NAME,...", "only these calls", .apply = choose_calls,
	  .is_filter = true, .is_served = true },
	{ OPTIONS_SYSCALL, 0, "errors", NULL, "only calls that fail", FLAG(capture.errors_only),
	  .is_filter = true, .is_served = true },
	{ OPTIONS_NET, 0, "port", "N,...", "only listeners and peers with these ports",
	  .apply = choose_ports, .is_filter = true, .is_served = true },
	{ OPTIONS_SLOW, 0, "slower-than", "TIME", "also list each one that takes so long",
	  TIME(capture.slower_than_ns), .is_served = true },
	{ OPTIONS_STAT, 'e', "event", "EVENT,...", "count these, by perf's names or as rNNNN",
	  .apply = choose_events, .is_served = true },
	{ OPTIONS_OFFCPU, 0, "min", "TIME", "only waits that last this long",
	  .apply = set_min_blocked, .is_filter = true, .is_served = true },
	{ OPTIONS_OFFCPU, 0, "state", "sleep|disk",
	  "only interruptible waits, or only those in state D", .apply = set_blocked_state,
	  .is_filter = true, .is_served = true },
	{ OPTIONS_OFFCPU, 0, "wakers", NULL, "also who ended each wait, and from where",
	  FLAG(capture.wants_wakers), .is_served = true },
	{ OPTIONS_OFFCPU, 0, "goroutines", NULL, "also where goroutines are parked, by sampling",
	  FLAG(capture.wants_goroutines), .is_served = true },

	{ OPTIONS_SUMS, 0, "map-size", "N", "how many sums the kernel may keep",
	  COUNT(capture.map_size, MAX_MAP_SIZE), .is_served = true },

	{ OPTIONS_BLOCK, 0, "device", "NAME,...", "only these: vda, /dev/vda1 or 254:0",
	  .apply = choose_devices, .is_filter = true, .is_served = true },
	{ OPTIONS_BLOCK, 0, "max-bios", "N", "pieces of I/O followed at once (default 16384)",
	  COUNT(capture.max_bios, MAX_MAP_SIZE), .is_served = true },

	{ OPTIONS_STACKS, 0, "unwind", "auto|user|fp",
	  "user: copy every stack; fp: frame pointers only", .apply = set_unwind_mode,
	  .is_served = true },
	{ OPTIONS_STACKS | OPTIONS_REPORT, 0, "lines", NULL,
	  "add source files, lines and inlined frames", FLAG(capture.stacks.want_lines),
	  .is_served = true },
	{ OPTIONS_STACKS | OPTIONS_REPORT, 0, "interpreter-frames", NULL,
	  "also show the native frames that run a script", FLAG(shows_interpreter_frames) },
	{ OPTIONS_TRACE | OPTIONS_REPORT, 0, "debug-dir", "DIR",
	  "one more place to look for debug files", .apply = add_debug_directory },
	{ OPTIONS_TRACE | OPTIONS_REPORT | OPTIONS_STORE, 0, "store", "DIR",
	  "the build-id store (default ~/.cache/ctbpf)", TEXT(capture.stacks.store) },

	{ OPTIONS_SCOPE | OPTIONS_REPORT, 'c', "container", "X",
	  "by name, id or id prefix; or a list, or a pattern", .apply = add_container,
	  .is_served = true },
	{ OPTIONS_SCOPE, 0, "cgroup", "PATH", "a cgroup and everything below it",
	  .apply = add_cgroup, .is_served = true },
	{ OPTIONS_SCOPE, 0, "pidns", "INODE|PATH", "a pid namespace and those nested in it",
	  .apply = add_pidns, .is_served = true },
	{ OPTIONS_SCOPE, 0, "ns", "PATH", "a namespace of any kind, as nsenter takes it",
	  .apply = add_namespace, .is_served = true },
	{ OPTIONS_SCOPE, 'p', "pid", "PID,...", "a process, its threads and the children it starts",
	  .apply = add_pids, .is_served = true },
	{ OPTIONS_SCOPE | OPTIONS_REPORT, 0, "pod", "[NAMESPACE/]NAME",
	  "containers of matching pods", .apply = add_pod, .is_served = true },
	{ OPTIONS_SCOPE, 0, "label", "KEY[=VALUE]", "containers with this label",
	  .apply = add_label, .is_served = true },
	{ OPTIONS_SCOPE | OPTIONS_REPORT, 0, "image", "NAME", "containers of this image",
	  .apply = add_image, .is_served = true },
	{ OPTIONS_SCOPE, 'a', "all", NULL, "every container, now or later", FLAG(selection.all),
	  .is_served = true },
	{ OPTIONS_SCOPE, 0, "host", NULL, "every container, and the rest as \"host\"",
	  FLAG(selection.host), .is_served = true },
	{ OPTIONS_SCOPE, 0, "wait", NULL, "wait for what is not there yet, and follow restarts",
	  FLAG(selection.wait), .is_served = true },
	{ OPTIONS_SCOPE | OPTIONS_REPORT, 0, "exclude", "PATTERN",
	  "leave out containers with such a name", .apply = add_excluded, .is_served = true },
	{ OPTIONS_SCOPE, 0, "comm", "PATTERN", "only threads with such a name", .apply = add_comm,
	  .is_filter = true, .is_served = true },
	{ OPTIONS_SCOPE, 0, "under", "CGROUP", "look for containers only below this cgroup",
	  TEXT(selection.under), .is_served = true },

	{ OPTIONS_TRACE, 'd', "duration", "TIME",
	  "how long: 10, 500ms, 1m30s or forever (until Ctrl-C)", .apply = set_duration,
	  .is_served = true },
	{ OPTIONS_TRACE | OPTIONS_TIMELINE, 'i', "interval", "TIME",
	  "a result for each interval; in a recording, its step", .apply = set_interval,
	  .is_served = true },
	{ OPTIONS_TRACE | OPTIONS_REPORT, 0, "by", "container|pod|process|thread|cgroupns",
	  "how results are grouped (default: by target)", .apply = set_grouping,
	  .is_served = true },
	{ OPTIONS_TRACE, 0, "max-targets", "N", "how many at once (default 4096; in export 1000)",
	  COUNT(selection.max_targets, MAX_WATCHED_TARGETS), .is_served = true },
	{ OPTIONS_TRACE, 0, "ring-size", "SIZE", "size of the kernel's ring buffer, such as 8M",
	  .apply = set_ring_size, .is_served = true },
	{ OPTIONS_TRACE, 0, "verbose", NULL, "show libbpf's log, for a bug report",
	  FLAG(capture.show_libbpf_log) },

	{ OPTIONS_TRACE | OPTIONS_CLIENT, 0, "socket", "PATH",
	  "go through `ctbpf serve`; also CTBPF_SOCKET", TEXT(socket_path) },
	{ OPTIONS_SERVE, 0, "socket", "PATH", "listen there (default " DEFAULT_SOCKET ")",
	  TEXT(socket_path) },
	{ OPTIONS_SERVE, 0, "policy", "FILE", "who may do what (default " DEFAULT_POLICY ")",
	  TEXT(policy_path) },

	{ OPTIONS_OUTPUT, 0, "format", "FORMAT", "one of the formats of the command (default text)",
	  .apply = set_format },
	{ OPTIONS_OUTPUT, 'o', "output", "FILE", "write there; the extension picks the format",
	  .apply = set_output },
	{ OPTIONS_HELP, 'h', "help", NULL, "show this help", FLAG(wants_help) },
	{},
};
