#include "timeline/spikes.h"

#include <sys/param.h>

#include "base/clock.h"

/* With fewer, nothing is usual. */
#define MIN_POINTS 4
#define LOAD_FACTOR 2
#define LATENCY_FACTOR 3
/* In seconds of load for each second. A finding is evidence too, so then less will do. */
#define MIN_RISE 0.25
#define MIN_RISE_WITH_FINDING 0.05
#define MIN_LATENCY_RISE_NS (20 * NS_PER_MS)
/* What a slice with a grave finding weighs, in those units. */
#define GRAVE_LOAD 1000

typedef ARRAY(double) value_list;

struct usual {
	double load, average_ns, duration_ns;
	bool is_grave;
};

static int compare_values(const void *left, const void *right)
{
	return compare_numbers(*(const double *)left, *(const double *)right);
}

/* Frees the list. */
static double take_median(value_list *values)
{
	array_sort(values, compare_values);

	double median = values->count ? values->items[(values->count - 1) / 2] : 0;

	array_free(values);
	return median;
}

static double load_of(const struct timeline *timeline, const struct point *point)
{
	return (double)point_load_ns(point) / timeline->slices.items[point->slice].duration_ns;
}

static struct usual usual_of(const struct timeline *timeline, const struct track *track)
{
	value_list loads = {}, averages = {}, durations = {};
	size_t grave = 0;

	array_for_each(point, &track->points) {
		*array_add(&loads) = load_of(timeline, point);
		*array_add(&durations) = timeline->slices.items[point->slice].duration_ns;
		if (point->average_ns)
			*array_add(&averages) = point->average_ns;
		grave += point->is_grave;
	}
	return (struct usual){ take_median(&loads), take_median(&averages), take_median(&durations),
			       grave > track->points.count / 2 };
}

/* 0 if it is no spike. */
static double weight_of(const struct timeline *timeline, const struct usual *usual,
			const struct point *point)
{
	double load = load_of(timeline, point);
	double duration_ns = timeline->slices.items[point->slice].duration_ns;
	bool is_loaded = load >= usual->load * LOAD_FACTOR +
					 (timeline->has_why ? MIN_RISE_WITH_FINDING : MIN_RISE);
	/* Clients that wait for each answer keep the load the same, however slow it gets. */
	bool is_slow =
		point->average_ns >= usual->average_ns * LATENCY_FACTOR + MIN_LATENCY_RISE_NS;

	if (point->is_grave && !usual->is_grave)
		return GRAVE_LOAD * duration_ns;
	/* More work that is done well is no fault. The stub at a recording's end is chance. */
	if ((timeline->has_why && !point->rule) || duration_ns < usual->duration_ns / 4)
		return 0;
	return MAX(is_loaded ? (load - usual->load) * duration_ns : 0,
		   is_slow ? point->requests_ns * (1 - usual->average_ns / point->average_ns) : 0);
}

static int compare_spikes(const void *left, const void *right)
{
	const struct spike *a = left, *b = right;

	return compare_numbers(b->weight, a->weight)
		       ?: compare_numbers(a->range.from_ns, b->range.from_ns);
}

void spikes_find(const struct timeline *timeline, struct track *track)
{
	struct usual usual = usual_of(timeline, track);
	struct spike *spike = NULL;
	double heaviest = 0;

	array_for_each(point, &track->points) {
		struct time_range range = timeline->slices.items[point->slice].range;
		double weight =
			track->points.count < MIN_POINTS ? 0 : weight_of(timeline, &usual, point);

		point->is_spike = weight > 0;
		if (!point->is_spike)
			continue;
		if (!spike || spike->range.to_ns != range.from_ns) {
			spike = array_add(&track->spikes);
			spike->range = range;
			heaviest = 0;
		}
		spike->range.to_ns = range.to_ns;
		spike->weight += weight;
		spike->rule = weight > heaviest ? point->rule : spike->rule;
		heaviest = MAX(heaviest, weight);
	}
	array_sort(&track->spikes, compare_spikes);
}
