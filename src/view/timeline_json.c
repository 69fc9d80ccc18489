#include "view/findings.h"
#include "view/timeline_view.h"

/* Only `why` accounts for all time. The other commands each know a part or two. */
static json_t *json_known_parts(const struct timeline *timeline, const struct point *point)
{
	json_t *object = json_parts(point->parts_ns, timeline->has_why ? PART_COUNT : 0);

	for (int part = PART_RUNNING; part <= PART_THROTTLED; part++)
		if (timeline_has(timeline, part == PART_RUNNING ? PROBE_PROFILE : PROBE_RUNQ))
			json_add_number(object, part_names[part], point->parts_ns[part]);
	return object;
}

static json_t *json_point(const struct timeline *timeline, const struct point *point)
{
	const struct slice *slice = &timeline->slices.items[point->slice];
	json_t *object = json_object();

	json_add_range(object, slice->range);
	json_add(object, "time_ns", json_known_parts(timeline, point));

	json_t *requests =
		json_add(object, "requests",
			 timeline_has(timeline, PROBE_NET) ? json_object() : json_null());

	json_add_number(requests, "count", point->requests);
	json_add_number(requests, "average_ns", point->average_ns);
	json_add_number(requests, "p99_ns", point->p99_ns);
	if (timeline_has(timeline, PROBE_SYSCALL))
		json_add_number(object, "calls", point->calls);
	json_add(object, "rule", json_text(point->rule ? point->rule->name : NULL));
	json_add(object, "spike", json_boolean(point->is_spike));
	json_add_number(object, "restarts", point->restarts);
	json_add(object, "oom_kills",
		 timeline->has_why ? json_integer(point->oom_kills) : json_null());
	json_add_number(object, "lost", slice->lost);
	return object;
}

void view_timeline_json(const struct timeline *timeline, const struct trace *whole,
			const struct output *output)
{
	struct json_writer writer = json_begin_result(whole, output);

	array_for_each(track, &timeline->worst_first) {
		json_t *object = json_target(whole, &(*track)->identity, false);
		json_t *spikes = json_add(object, "spikes", json_array());

		json_add_number(object, "restarts", (*track)->restarts);
		array_for_each(spike, &(*track)->spikes) {
			json_t *added = json_append_object(spikes);

			json_add_range(added, spike->range);
			json_add(added, "rule", json_text(spike->rule ? spike->rule->name : NULL));
		}
		json_open_object(&writer, object);
		json_open_array(&writer, "timeline");
		array_for_each(point, &(*track)->points)
			json_write(&writer, json_point(timeline, point));
		json_close_array(&writer);
		json_close_object(&writer, NULL);
	}
	json_end_result(&writer, NULL);
}
