#include "timeline/timeline.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "timeline/spikes.h"

uint64_t point_held_up_ns(const struct point *point)
{
	uint64_t held_up_ns = 0;

	for (int part = PART_RUNNING + 1; part < PART_IDLE; part++)
		held_up_ns += point->parts_ns[part];
	return held_up_ns;
}

uint64_t point_load_ns(const struct point *point)
{
	return point->parts_ns[PART_RUNNING] + MAX(point_held_up_ns(point), point->disk_ns) +
	       point->requests_ns;
}

static void add_requests(struct point *point, const struct request_time *requests)
{
	point->requests += requests->answered.count;
	point->requests_ns += requests->total_ns;
	point->average_ns = MAX(point->average_ns, requests->average_ns);
	point->p99_ns = MAX(point->p99_ns, histogram_percentile(&requests->answered, 99));
}

static void add_diagnosis(struct point *point, const struct trace *trace,
			  const struct traced_target *target)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(trace, target);
	const struct finding *first = diagnosis.findings.items;

	for (int part = 0; part < PART_COUNT; part++)
		point->parts_ns[part] += diagnosis.facts.threads.parts_ns[part];
	add_requests(point, &diagnosis.facts.requests);
	if (first->rule != &nothing_rule && !point->is_grave) {
		point->rule = first->rule;
		point->is_grave = first->rank == RANK_FIRST;
	}
}

static void add_measures(struct point *point, const struct trace *trace,
			 const struct traced_target *target)
{
	cleanup(request_time_release) struct request_time requests = request_time_of(
		&target->net, &(struct thread_time){}, trace->to_ns - trace->from_ns);

	point->parts_ns[PART_RUNNING] +=
		scaled(target->profile.samples, NS_PER_SECOND, trace->start.sample_hz);
	point->parts_ns[PART_RUNQUEUE] += runq_waiting_ns(&target->runq);
	point->parts_ns[PART_THROTTLED] += target->runq.total_ns[TIME_THROTTLED];
	add_requests(point, &requests);
}

static void add_target(struct timeline *timeline, const struct trace *trace,
		       const struct traced_target *target)
{
	cleanup_free char *key = target_key(target);
	struct track *track =
		table_find_or_add(&timeline->tracks, key, strlen(key), sizeof(*track));
	uint32_t slice = timeline->slices.count - 1;
	/* An orchestrator restarts a container by making another of that name. */
	bool replaces =
		track->points.count && target->facts.target > track->identity.facts.target &&
		(track->identity.state == TARGET_ENDED || track->points.items->slice != slice);

	if (!track->points.count || track->points.items[track->points.count - 1].slice != slice)
		array_add(&track->points)->slice = slice;

	struct point *point = &track->points.items[track->points.count - 1];

	if (target->facts.target >= track->identity.facts.target)
		target_copy_identity(&track->identity, target);
	(timeline->has_why ? add_diagnosis : add_measures)(point, trace, target);
	table_for_each(struct block_summary, device, &target->block.summaries)
		point->disk_ns += timeline->has_why ? 0 : device->latency.total_ns;
	point->calls += target->syscalls.count;
	point->blocked_ns += target->waits.samples;
	point->restarts += replaces + target->restarts - target->restarts_before_interval;
	point->oom_kills += exits_total(&target->exits, EXIT_KILLED_FOR_MEMORY).count;
}

void timeline_add(struct timeline *timeline, const struct trace *trace)
{
	*array_add(&timeline->slices) =
		(struct slice){ trace_range(trace), MAX(trace->to_ns - trace->from_ns, 1),
				tally_total(&trace->lost) };
	trace_for_each_target(target, trace)
		if (target_was_there(target))
			add_target(timeline, trace, target);
}

static double worst_weight(const struct track *track)
{
	return track->spikes.count ? track->spikes.items->weight : -1;
}

static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->oom_kills, a->oom_kills) ?: compare_numbers(worst_weight(b), worst_weight(a)) ?: compare_numbers(b->restarts, a->restarts) ?: compare_numbers(b->load_ns, a->load_ns) ?: strcmp(table_key(a), table_key(b));
}

void timeline_finish(struct timeline *timeline)
{
	table_for_each(struct track, track, &timeline->tracks) {
		array_for_each(point, &track->points) {
			track->load_ns += point_load_ns(point);
			track->has_requests |= point->requests > 0;
			track->restarts += point->restarts;
			track->oom_kills += point->oom_kills;
		}
		spikes_find(timeline, track);
		*array_add(&timeline->worst_first) = track;
	}
	array_sort(&timeline->worst_first, compare_tracks);
}

const struct track *timeline_track_of(const struct timeline *timeline,
				      const struct traced_target *target)
{
	cleanup_free char *key = target_key(target);

	return table_find(&timeline->tracks, key, strlen(key));
}

void timeline_release(struct timeline *timeline)
{
	table_for_each(struct track, track, &timeline->tracks) {
		target_release_all(&track->identity);
		array_free(&track->points);
		array_free(&track->spikes);
	}
	table_clear(&timeline->tracks);
	array_free(&timeline->slices);
	array_free(&timeline->worst_first);
}
