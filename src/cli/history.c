#include "cli/history.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define MAX_SLICES 4096
#define MAX_STRETCHES 20

struct timeline timeline_for(const struct reading *reading)
{
	uint32_t probes = reading->choices.probes & reading->recorded_probes;

	return (struct timeline){ .probes = probes,
				  .has_why = reading_has_view(reading, &why_command) &&
					     probes & PROBE_BIT(PROBE_LIMITS) };
}

uint64_t interval_for_slices(const struct reading *reading, size_t count)
{
	return MAX(howmany(reading_duration_ns(reading) / count, NS_PER_SECOND), 1) * NS_PER_SECOND;
}

static bool add_slice(void *timeline, const struct trace *trace)
{
	timeline_add(timeline, trace);
	return true;
}

int history_read(struct history *history, struct reading *reading, uint64_t interval_ns)
{
	struct replay_choices choices = reading->choices;

	choices.interval_ns = interval_ns ?: interval_for_slices(reading, MAX_SLICES);
	history->timeline = timeline_for(reading);

	int result =
		reading_play(reading, &choices, &history->whole, add_slice, &history->timeline);

	timeline_finish(&history->timeline);
	return result;
}

static bool has_finding(const struct trace *trace, const struct traced_target *target)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(trace, target);

	return diagnosis.findings.items->rule != &nothing_rule;
}

static int add_stretch(struct history *history, struct reading *reading, const struct track *track)
{
	const struct traced_target *identity = &track->identity;
	enum grouping by = reading->trunk.groups.by;
	struct replay_choices choices = reading->choices;
	struct stretch *stretch = table_add(&history->stretches, table_key(track),
					    table_key_size(track), sizeof(*stretch));

	choices.range = track->spikes.items->range;
	if (by != BY_POD && by != BY_CGROUP_NAMESPACE)
		choices.only_name = identity->container ?: identity->strings[TARGET_NAME];

	int result = reading_play(reading, &choices, &stretch->trace, NULL, NULL);

	trace_for_each_target(target, &stretch->trace)
		if (!stretch->target && timeline_track_of(&history->timeline, target) == track &&
		    has_finding(&stretch->trace, target))
			stretch->target = target;
	if (!stretch->target) {
		trace_release(&stretch->trace);
		table_remove(&history->stretches, stretch);
	}
	return result;
}

int history_find_stretches(struct history *history, struct reading *reading)
{
	int result = 0;

	array_for_each(track, &history->timeline.worst_first)
		if (!result && (*track)->spikes.count &&
		    table_count(&history->stretches) < MAX_STRETCHES)
			result = add_stretch(history, reading, *track);
	return result;
}

void history_release(struct history *history)
{
	table_for_each(struct stretch, stretch, &history->stretches)
		trace_release(&stretch->trace);
	table_clear(&history->stretches);
	timeline_release(&history->timeline);
	trace_release(&history->whole);
}
