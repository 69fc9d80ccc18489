#include "capture/settings.h"

#include <seccomp.h>
#include <time.h>

#include "capture/block_devices.h"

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
