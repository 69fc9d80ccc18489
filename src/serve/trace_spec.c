#include "serve/trace_spec.h"

#include <errno.h>

#include "scope/name_lists.h"

#define MAX_SERVED_RING_SIZE (16 << 20)
#define MAX_SERVED_MAP_SIZE 262144
#define MAX_SERVED_BIOS 65536
#define MAX_SERVED_SELECTORS 64

static const enum setting settings_of_probes[PROBE_COUNT] = {
	[PROBE_PROFILE] = SETTING_PROFILE, [PROBE_SYSCALL] = SETTING_SYSCALL,
	[PROBE_BLOCK] = SETTING_BLOCK,	   [PROBE_STAT] = SETTING_STAT,
	[PROBE_OFFCPU] = SETTING_OFFCPU,   [PROBE_RUNQ] = SETTING_RUNQ,
	[PROBE_LIMITS] = SETTING_WHY,	   [PROBE_NET] = SETTING_NET,
	[PROBE_EXITS] = SETTING_WHY,
};

static int refuse(const char *what, const struct policy_value *by, struct error *err)
{
	return error_set(err, -EPERM, "the server's policy does not allow %s: %s", what, by->rule);
}

static struct policy_value reach_of(const struct trace_spec *trace_spec, const struct rules *rules)
{
	const struct policy_value *narrowest = NULL;

	for (int kind = 0; kind < PROBE_COUNT; kind++) {
		const struct policy_value *value = &rules->values[settings_of_probes[kind]];

		if (trace_spec->capture.needed_probes & PROBE_BIT(kind) &&
		    (!narrowest || value->number < narrowest->number))
			narrowest = value;
	}
	return *(narrowest ?: &rules->values[SETTING_LIST]);
}

static int check_sizes(const struct trace_spec *trace_spec, struct error *err)
{
	const struct capture_options *options = &trace_spec->capture;

	if (options->ring_size > MAX_SERVED_RING_SIZE || options->map_size > MAX_SERVED_MAP_SIZE ||
	    options->max_bios > MAX_SERVED_BIOS ||
	    trace_spec->selection.max_targets > MAX_TARGETS ||
	    name_lists_count_selectors(&trace_spec->selection) > MAX_SERVED_SELECTORS)
		return error_set(
			err, -E2BIG,
			"the server allows at most --ring-size 16M, --map-size %d, --max-bios %d, --max-targets %d, and %d selectors",
			MAX_SERVED_MAP_SIZE, MAX_SERVED_BIOS, MAX_TARGETS, MAX_SERVED_SELECTORS);
	return 0;
}

int trace_spec_check(const struct trace_spec *trace_spec, const struct caller *caller,
		     const struct rules *rules, struct policy_value *reach, struct error *err)
{
	const struct capture_options *options = &trace_spec->capture;
	const struct policy_value *values = rules->values;

	*reach = caller_is_administrator(caller) ? (struct policy_value){ REACH_HOST, "root" }
						 : reach_of(trace_spec, rules);
	if (reach->number == REACH_NONE)
		return refuse("this", reach, err);
	if (options->probes & PROBE_BIT(PROBE_PROFILE) &&
	    options->sample_hz > values[SETTING_MAX_FREQUENCY].number)
		return refuse("so high a frequency", &values[SETTING_MAX_FREQUENCY], err);
	if (trace_spec->duration_ns > values[SETTING_MAX_DURATION].number)
		return refuse("so long a duration", &values[SETTING_MAX_DURATION], err);
	if (trace_spec->interval_ns &&
	    trace_spec->interval_ns < values[SETTING_MIN_INTERVAL].number)
		return refuse("so short an interval", &values[SETTING_MIN_INTERVAL], err);
	/* `why` tells what a thread waits for by its kernel stack. */
	if (!values[SETTING_KERNEL_STACKS].number &&
	    (options->kernel_only || options->accounts_for_all_time))
		return refuse("the kernel stacks that this needs", &values[SETTING_KERNEL_STACKS],
			      err);
	return check_sizes(trace_spec, err);
}
