#include "capture/settings.h"

#include <bpf/libbpf.h>
#include <seccomp.h>
#include <sys/param.h>
#include <time.h>

#include "capture/block_devices.h"

/* A busy container has a few thousand on a large machine, but few of very many are busy. */
#define CELLS_OF_FEW_TARGETS 16384
#define CELLS_OF_ANY_SCOPE 131072
#define CELLS_OF_MANY_TARGETS 128
#define MAX_DEFAULT_CELLS 1048576

/* An empty place costs 16 bytes, and a moment at each flush. */
static uint32_t default_cells(const struct capture_options *options, const struct scope *scope)
{
	uint64_t targets = scope->targets.count + scope->parts.count;
	/* Nothing bounds the threads, peers or later containers that would need cells. */
	bool is_unbounded =
		options->split || options->probes & PROBE_BIT(PROBE_NET) || scope_watches(scope);
	uint64_t few = is_unbounded
			       ? CELLS_OF_ANY_SCOPE
			       : MIN(MAX(targets, 2) * CELLS_OF_FEW_TARGETS, CELLS_OF_ANY_SCOPE);

	return MIN(MAX(few, targets * CELLS_OF_MANY_TARGETS), MAX_DEFAULT_CELLS);
}

struct cell_counts settings_cell_counts(const struct capture_options *options,
					const struct scope *scope)
{
	uint32_t cells = options->map_size ?: default_cells(options, scope);
	uint32_t quick = MIN(libbpf_num_possible_cpus(), HISTOGRAM_SHARDS) << QUICK_CELL_BITS;

	if (options->split || cells <= 2 * quick)
		quick = 0;
	return (struct cell_counts){ quick, cells - quick };
}

static void set_call_shapes(struct settings *settings)
{
	static const struct {
		const char *name;
		enum call_shape wait;
		enum message_shape message;
	} calls[] = {
		{ "read", SHAPE_DESCRIPTOR, MESSAGE_BUFFER },
		{ "readv", SHAPE_DESCRIPTOR, MESSAGE_VECTOR },
		{ "recvfrom", SHAPE_DESCRIPTOR, MESSAGE_BUFFER },
		{ "recvmsg", SHAPE_DESCRIPTOR, MESSAGE_HEADER },
		{ "recvmmsg", SHAPE_DESCRIPTOR, MESSAGE_HEADERS },
		{ "write", SHAPE_WRITE, MESSAGE_BUFFER },
		{ "writev", SHAPE_WRITE, MESSAGE_VECTOR },
		{ "sendto", SHAPE_OTHER, MESSAGE_BUFFER_AND_ADDRESS },
		{ "sendmsg", SHAPE_OTHER, MESSAGE_HEADER },
		{ "sendmmsg", SHAPE_OTHER, MESSAGE_HEADERS },
		{ "poll", SHAPE_POLL, MESSAGE_UNKNOWN },
		{ "ppoll", SHAPE_POLL, MESSAGE_UNKNOWN },
		{ "futex", SHAPE_FUTEX, MESSAGE_UNKNOWN },
		{ "flock", SHAPE_FILE_LOCK, MESSAGE_UNKNOWN },
		{ "fcntl", SHAPE_FILE_LOCK, MESSAGE_UNKNOWN },
		{ "close", SHAPE_CLOSE, MESSAGE_UNKNOWN },
	};

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		int number = seccomp_syscall_resolve_name(calls[i].name);

		if (number >= 0 && number < MAX_SHAPED_CALL) {
			settings->call_shapes[number] = calls[i].wait;
			settings->message_shapes[number] = calls[i].message;
		}
	}
}

/* The coarse clock moves once a tick. */
static uint64_t tick_ns(void)
{
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return tick.tv_nsec;
}

static void set_scheduler(struct settings *settings, const struct capture_options *options)
{
	settings->times_queues = options->probes & PROBE_BIT(PROBE_RUNQ);
	settings->names_neighbours = settings->times_queues && !options->skips_neighbours;
	settings->times_running = settings->wants_wait_facts = options->accounts_for_all_time;
	if (options->probes & PROBE_BIT(PROBE_OFFCPU))
		settings->blocked_states =
			options->blocked_states ?: BLOCKED_ASLEEP | BLOCKED_ON_DISK;
	settings->follows_all_wakers = options->wants_wakers;
	settings->follows_wakers = options->wants_wakers || options->accounts_for_all_time;
	settings->min_blocked_ns = options->min_blocked_ns;
}

static void set_block(struct settings *settings, const struct capture_options *options,
		      const struct selection *selection)
{
	settings->splits_io = options->split && !options->keeps_io_whole;
	settings->needs_submitter = settings->splits_io || selection->boundary.has_owner ||
				    selection->comm_filter.starts;
	for (size_t i = 0; i < MAX_CHOSEN_DEVICES && options->devices[i]; i++)
		settings->chosen_devices[i] = block_device_locate(options->devices[i]);
}

void settings_set_rare(struct settings *settings, const struct capture_options *options)
{
	settings->rare.split = options->split;
	settings->rare.slower_than_ns = options->slower_than_ns;
}

void settings_from_options(struct settings *settings, const struct capture_options *options,
			   uint32_t probes, const struct scope *scope)
{
	struct cell_counts cells = settings_cell_counts(options, scope);

	settings->has_quick_cells = cells.quick;
	settings->max_neighbour_cells = cells.hashed / 4;

	settings->takes_stacks = capture_takes_stacks(options);
	settings->unwind_mode = options->stacks.unwind_mode;
	settings->want_kernel_stacks = !options->user_only;
	settings->want_user_stacks = !options->kernel_only;

	settings->errors_only = options->errors_only;
	settings->choose_calls = options->choose_calls;
	memcpy(settings->chosen_calls, options->chosen_calls, sizeof(options->chosen_calls));

	settings->follows_requests =
		options->accounts_for_all_time && probes & PROBE_BIT(PROBE_NET);
	settings->tick_ns = tick_ns();

	set_call_shapes(settings);
	set_scheduler(settings, options);
	set_block(settings, options, scope->selection);
}
