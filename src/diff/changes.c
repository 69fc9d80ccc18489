#include "diff/changes.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

#define MIN_REQUESTS 20
/* In standard errors. Few slices tell little of their own spread. */
#define SURE_WITH_MANY_SLICES 3.5
#define SURE_WITH_FEW_SLICES 4.5
#define MANY_SLICES 8
#define FEW_SLICES 4
#define FEW_EVENTS 30
/* As parts of the larger value. What takes microseconds differs more from run to run. */
#define MIN_CHANGE 0.05
#define MIN_CHANGE_OF_NOISY 0.25
#define MIN_CHANGE_OF_QUEUE 0.5
#define SHORT_EVENT_NS NS_PER_MS
/* As parts of all of its kind. */
#define MIN_SHARE 0.02
#define MIN_SHARE_OF_REST 0.15
#define MIN_NS_A_SECOND (2 * NS_PER_MS)
#define MIN_QUEUE_NS_A_SECOND (50 * NS_PER_MS)
#define MIN_COUNT_A_SECOND 5
/* Where a CPU is full, what one function gains the others lose. */
#define LEAD_OF_GROWTH 1.25

struct estimate_of_ratio {
	double value, variance;
	size_t slices;
};

struct contrast {
	double values[WHEN_COUNT];
	/* The difference as a part of the larger value; and whether it is more than chance. */
	double change;
	bool is_sure;
};

struct judging {
	const struct pair *pair;
	/* By the pair's basis. */
	double totals[MEASURE_KIND_COUNT][WHEN_COUNT];
	struct contrast latency;
};

/* The spread of the slices says how far it may be off. */
static struct estimate_of_ratio estimate(const struct series *amounts,
					 const struct series *divisors)
{
	double divisor = series_total(divisors), squares = 0;
	struct estimate_of_ratio result = { .value =
						    divisor ? series_total(amounts) / divisor : 0 };

	for (size_t i = 0; i < MAX_DIFF_SLICES; i++) {
		squares += pow(amounts->slices[i] - result.value * divisors->slices[i], 2);
		result.slices += divisors->slices[i] || amounts->slices[i];
	}
	if (result.slices > 1 && divisor)
		result.variance = squares * result.slices / (result.slices - 1) / pow(divisor, 2);
	return result;
}

static double change_of(double before, double after)
{
	return before || after ? (after - before) / MAX(before, after) : 0;
}

static struct contrast contrast_of(struct estimate_of_ratio before, struct estimate_of_ratio after)
{
	double errors = MIN(before.slices, after.slices) >= MANY_SLICES ? SURE_WITH_MANY_SLICES
									: SURE_WITH_FEW_SLICES;

	return (struct contrast){ { before.value, after.value },
				  change_of(before.value, after.value),
				  fabs(after.value - before.value) >
					  errors * sqrt(before.variance + after.variance) };
}

static const struct series *divisors_of(const struct measured *side, const struct measure *measure,
					enum basis basis)
{
	return basis == PER_SECOND    ? &side->seconds
	       : basis == PER_REQUEST ? &side->requests
				      : &measure->events;
}

static struct contrast compare(const struct pair *pair,
			       const struct measure *const measures[WHEN_COUNT], enum basis basis)
{
	struct estimate_of_ratio estimates[WHEN_COUNT];
	double divisors[WHEN_COUNT], amount = 0, events = 0;

	for (enum when when = 0; when < WHEN_COUNT; when++) {
		const struct series *own = divisors_of(&pair->sides[when], measures[when], basis);

		estimates[when] = estimate(&measures[when]->amounts, own);
		divisors[when] = series_total(own);
		amount += series_total(&measures[when]->amounts);
		events += series_total(&measures[when]->events);
	}
	/* Slices that have few samples, or none, may agree by chance. Calls and waits are all
	 * counted. */
	for (enum when when = 0; when < WHEN_COUNT && events && divisors[BEFORE] && divisors[AFTER];
	     when++) {
		double expected = events * divisors[when] / (divisors[BEFORE] + divisors[AFTER]);
		double by_chance = pow(amount / (divisors[BEFORE] + divisors[AFTER]), 2) / expected;

		if (estimates[when].slices < FEW_SLICES || expected < FEW_EVENTS)
			estimates[when].variance = MAX(estimates[when].variance, by_chance);
		else if (measures[when]->kind == MEASURE_FUNCTION)
			estimates[when].variance = MAX(estimates[when].variance, by_chance / 4);
	}
	return contrast_of(estimates[BEFORE], estimates[AFTER]);
}

static bool moves_with(const struct contrast *other, double change, double least)
{
	return other->is_sure && other->change * change > 0 && fabs(other->change) >= least;
}

/* All code that is slower alike is what a busier machine looks like. */
static bool rest_moves_alike(const struct judging *judging, const struct contrast *own)
{
	const double *totals = judging->totals[MEASURE_FUNCTION];
	double before = totals[BEFORE] - own->values[BEFORE],
	       after = totals[AFTER] - own->values[AFTER];

	return before >= MIN_SHARE_OF_REST * totals[BEFORE] &&
	       change_of(before, after) / own->change >= 0.5;
}

static double least_change(const struct judging *judging,
			   const struct measure *const measures[WHEN_COUNT],
			   const struct contrast *own, enum basis basis)
{
	const struct measure *measure = measures[AFTER]->name ? measures[AFTER] : measures[BEFORE];
	double rates[WHEN_COUNT];

	if (measure->kind == MEASURE_FUNCTION)
		return rest_moves_alike(judging, own) ? MIN_CHANGE_OF_NOISY : MIN_CHANGE;
	if (measure->kind == MEASURE_QUEUE)
		return MIN_CHANGE_OF_QUEUE;
	if (measure->kind == MEASURE_COUNTER)
		return MIN_CHANGE_OF_NOISY;
	if (series_total(&measure->amounts) >= series_total(&measure->events) * SHORT_EVENT_NS)
		return MIN_CHANGE;
	for (enum when when = 0; when < WHEN_COUNT; when++)
		rates[when] =
			estimate(&measures[when]->events,
				 divisors_of(&judging->pair->sides[when], measures[when], basis))
				.value;
	/* How often something is done for a request does not depend on the machine. */
	return basis == PER_REQUEST &&
			       change_of(rates[BEFORE], rates[AFTER]) / own->change >= 0.5 &&
			       measure->kind != MEASURE_WAIT
		       ? MIN_CHANGE
		       : MIN_CHANGE_OF_NOISY;
}

/* What the difference comes to in a second, at the later side's pace. */
static double size_of(const struct pair *pair, const struct measure *after,
		      const struct contrast *own, enum basis basis)
{
	const struct measured *side = &pair->sides[AFTER];

	return fabs(own->values[AFTER] - own->values[BEFORE]) *
	       series_total(divisors_of(side, after, basis)) /
	       MAX(series_total(&side->seconds), 1e-9);
}

static bool is_large(const struct judging *judging, const struct measure *measure, double size)
{
	const struct pair *pair = judging->pair;
	const double *totals = judging->totals[measure->kind];
	double all = MAX(totals[BEFORE], totals[AFTER]) * pair_divisor(pair, AFTER) /
		     MAX(series_total(&pair->sides[AFTER].seconds), 1e-9);

	if (measure->is_count)
		return size >= MIN_COUNT_A_SECOND;
	return size >= (measure->kind == MEASURE_QUEUE ? MIN_QUEUE_NS_A_SECOND : MIN_NS_A_SECOND) &&
	       (measure->kind == MEASURE_COUNTER || size >= MIN_SHARE * all);
}

static bool has_enough_events(const struct measure *const measures[WHEN_COUNT])
{
	return MIN(series_total(&measures[BEFORE]->events),
		   series_total(&measures[AFTER]->events)) >= MIN_REQUESTS;
}

/* A slice can end between a call and the request that it is for, which looks like chance. */
static bool each_call_explains(const struct pair *pair,
			       const struct measure *const measures[WHEN_COUNT], double change)
{
	if (measures[AFTER]->kind != MEASURE_PEER || !has_enough_events(measures))
		return false;

	struct contrast of_each = compare(pair, measures, PER_EVENT);

	return moves_with(&of_each, change, MAX(fabs(change) / 2, MIN_CHANGE));
}

/* Whether most of the difference is in the part that stands behind. */
static bool has_changed_behind(const struct pair *pair,
			       const struct measure *const measures[WHEN_COUNT],
			       const struct contrast *own, enum basis basis)
{
	double behind[WHEN_COUNT];

	for (enum when when = 0; when < WHEN_COUNT; when++)
		behind[when] =
			measures[when]->amount_behind /
			MAX(series_total(divisors_of(&pair->sides[when], measures[when], basis)),
			    1e-9);
	return (behind[AFTER] - behind[BEFORE]) / (own->values[AFTER] - own->values[BEFORE]) > 0.5;
}

static struct change judge_by(const struct judging *judging,
			      const struct measure *const measures[WHEN_COUNT], enum basis basis)
{
	const struct measure *measure = measures[AFTER]->name ? measures[AFTER] : measures[BEFORE];
	struct contrast own = compare(judging->pair, measures, basis);
	struct contrast by_second = compare(judging->pair, measures, PER_SECOND);
	double size = size_of(judging->pair, measures[AFTER], &own, basis);
	bool is_sure = own.is_sure || (basis == PER_REQUEST &&
				       each_call_explains(judging->pair, measures, own.change));
	/* Work in the background is more for each request whenever requests are fewer. */
	bool is_of_requests = basis != PER_REQUEST || by_second.change / own.change >= 0.5 ||
			      moves_with(&judging->latency, own.change, MIN_CHANGE / 2);

	return (struct change){
		.measure = measure,
		.basis = basis,
		.values = { own.values[BEFORE], own.values[AFTER] },
		.per_second = { by_second.values[BEFORE], by_second.values[AFTER] },
		.is_clear = measure->standing != STANDS_IDLE && is_sure && is_of_requests &&
			    fabs(own.change) >= least_change(judging, measures, &own, basis) &&
			    is_large(judging, measure, size),
		.standing = measure->standing == STANDS_ALONE &&
					    has_changed_behind(judging->pair, measures, &own, basis)
				    ? STANDS_BEHIND
				    : measure->standing,
		.rank = (measure->kind == MEASURE_COUNTER ? fabs(own.change) : size) *
			(own.change > 0 ? LEAD_OF_GROWTH : 1),
	};
}

static void judge(const struct judging *judging, struct pair *pair, const struct measure *before,
		  const struct measure *after)
{
	const struct measure *measure = after ?: before;
	const struct measure absent = { .kind = measure->kind };
	const struct measure *const measures[WHEN_COUNT] = { before ?: &absent, after ?: &absent };
	struct change change = judge_by(
		judging, measures, measure->standing == STANDS_IDLE ? PER_SECOND : pair->basis);
	bool is_timed = measure->kind != MEASURE_FUNCTION && measure->kind != MEASURE_COUNTER &&
			measure->kind != MEASURE_QUEUE;

	if (!change.is_clear && pair->basis == PER_SECOND && is_timed &&
	    has_enough_events(measures)) {
		struct change of_each = judge_by(judging, measures, PER_EVENT);

		change = of_each.is_clear ? of_each : change;
	}
	if (change.values[BEFORE] || change.values[AFTER])
		*array_add(&pair->changes) = change;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return compare_numbers(b->is_clear, a->is_clear) ?: compare_numbers(a->standing, b->standing) ?: compare_numbers(b->rank, a->rank) ?: strcmp(table_key(a->measure), table_key(b->measure));
}

static const struct measure *counterpart(const struct measured *side, const struct measure *measure)
{
	return table_find(&side->measures, table_key(measure), table_key_size(measure));
}

void changes_find(struct pair *pair)
{
	const struct measured *before = &pair->sides[BEFORE], *after = &pair->sides[AFTER];
	struct judging judging = { .pair = pair,
				   .latency = contrast_of(
					   estimate(&before->requests_ns, &before->requests),
					   estimate(&after->requests_ns, &after->requests)) };

	pair->basis =
		MIN(series_total(&before->requests), series_total(&after->requests)) >= MIN_REQUESTS
			? PER_REQUEST
			: PER_SECOND;
	for (enum when when = 0; when < WHEN_COUNT; when++)
		table_for_each(struct measure, measure, &pair->sides[when].measures)
			if (measure->standing != STANDS_IDLE)
				judging.totals[measure->kind][when] +=
					series_total(&measure->amounts) /
					MAX(pair_divisor(pair, when), 1e-9);
	table_for_each(struct measure, measure, &after->measures)
		judge(&judging, pair, counterpart(before, measure), measure);
	table_for_each(struct measure, measure, &before->measures)
		if (!counterpart(after, measure))
			judge(&judging, pair, measure, NULL);
	array_sort(&pair->changes, compare_changes);
}
