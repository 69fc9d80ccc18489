#include "model/diagnosis.h"

#include <sys/param.h>

/* A delay stands out if it is this much of the interval, and of all work and waiting. */
#define MIN_PERCENT_OF_INTERVAL 5
#define MIN_PERCENT_OF_BUSY 10
/* Using the CPU is no fault. It stands out only where it is most of what happens. */
#define CPU_MIN_PERCENT_OF_INTERVAL 50
#define CPU_MIN_PERCENT_OF_BUSY 60

static bool reaches(uint64_t part, uint64_t whole, unsigned int percent)
{
	return part && (double)part * 100 >= (double)whole * percent;
}

uint64_t diagnosis_stuck_at(const struct diagnosis *diagnosis, const struct stack_count *stack)
{
	/* Whoever could have ended the wait may have been frozen. */
	return diagnosis->frozen_ns ? 0 : stack->stuck;
}

static void add_wait(const struct diagnosis *diagnosis, struct finding *finding,
		     const struct stack_count *stack)
{
	bool is_stuck = diagnosis_stuck_at(diagnosis, stack);

	finding->total_ns += stack->count;
	/* A stuck thread's stack is better evidence than a larger one's. */
	if (!finding->stack || (is_stuck && !finding->stuck_threads) ||
	    (is_stuck == (finding->stuck_threads > 0) && stack->count > finding->stack->count))
		finding->stack = stack;
	finding->stuck_threads += diagnosis_stuck_at(diagnosis, stack);
}

static void account_for_waits(struct diagnosis *diagnosis, const struct trace *trace,
			      struct finding *by_cause)
{
	static const enum cause causes[PART_COUNT] = { [PART_DISK] = CAUSE_DISK,
						       [PART_LOCK] = CAUSE_LOCK,
						       [PART_NETWORK] = CAUSE_NETWORK,
						       [PART_MEMORY] = CAUSE_MEMORY,
						       [PART_IDLE] = CAUSE_IDLE };

	table_for_each(struct stack_count, stack, &diagnosis->target->waits.stacks) {
		enum part part = wait_cause(&trace->code, stack);

		if (stack->facts & (WAIT_FROZEN | WAIT_STOPPED)) {
			*(stack->facts & WAIT_FROZEN ? &diagnosis->frozen_threads_ns
						     : &diagnosis->stopped_threads_ns) +=
				stack->count;
		} else if (part == PART_UNCLEAR) {
			part = PART_IDLE;
			diagnosis->unclear_ns += stack->count;
			if (!diagnosis->unclear_stack ||
			    stack->count > diagnosis->unclear_stack->count)
				diagnosis->unclear_stack = stack;
		} else if (part == PART_IDLE && is_event_loop(&trace->code, stack)) {
			diagnosis->event_loop_ns += stack->count;
		}
		diagnosis->time_ns[part] += stack->count;
		add_wait(diagnosis, &by_cause[causes[part]], stack);
	}
}

/* Reclaim runs on the CPU too. The profile says what share of the running time it has. */
static void account_for_running(struct diagnosis *diagnosis, const struct trace *trace,
				struct finding *by_cause)
{
	const struct profile *profile = &diagnosis->target->profile;
	uint64_t running_ns = diagnosis->target->runq.total_ns[TIME_RUNNING], reclaiming = 0;

	table_for_each(struct stack_count, stack, &profile->stacks)
		reclaiming += is_reclaiming(&trace->code, stack) ? stack->count : 0;

	uint64_t reclaim_ns =
		reclaiming ? (unsigned __int128)running_ns * reclaiming / profile->samples : 0;

	diagnosis->time_ns[PART_RUNNING] = running_ns - reclaim_ns;
	diagnosis->time_ns[PART_MEMORY] += reclaim_ns;
	by_cause[CAUSE_MEMORY].total_ns += reclaim_ns;
	if (reclaiming && !by_cause[CAUSE_MEMORY].stack)
		by_cause[CAUSE_MEMORY].stack = hot_spot_find(&trace->code, profile, true).stack;
	diagnosis->hot_spot = hot_spot_find(&trace->code, profile, false);
	by_cause[CAUSE_CPU].stack = diagnosis->hot_spot.stack;
	by_cause[CAUSE_CPU].total_ns += running_ns - reclaim_ns;
}

/* Waiting behind its own threads is more of its own demand for the CPU. */
static void account_for_queues(struct diagnosis *diagnosis, struct finding *by_cause)
{
	const struct runq *runq = &diagnosis->target->runq;
	delayer_list delayers = runq_delayers(runq);
	struct finding *neighbour = &by_cause[CAUSE_NEIGHBOUR];

	diagnosis->time_ns[PART_RUNQUEUE] = runq_waiting_ns(runq);
	diagnosis->time_ns[PART_THROTTLED] = by_cause[CAUSE_THROTTLED].total_ns =
		runq->total_ns[TIME_THROTTLED];
	array_for_each(delayer, &delayers) {
		if (delayer->kind == DELAYER_OWN) {
			diagnosis->behind_own_ns = delayer->total_ns;
		} else if (delayer->kind != DELAYER_IDLE && delayer->kind != DELAYER_LOST) {
			if (!neighbour->total_ns)
				neighbour->neighbour = *delayer;
			neighbour->total_ns += delayer->total_ns;
		}
	}
	by_cause[CAUSE_CPU].total_ns += diagnosis->behind_own_ns;
	array_free(&delayers);
}

static bool stands_out(const struct diagnosis *diagnosis, const struct finding *finding,
		       uint64_t interval_ns)
{
	if (finding->cause == CAUSE_CPU)
		return reaches(diagnosis->time_ns[PART_RUNNING], interval_ns,
			       CPU_MIN_PERCENT_OF_INTERVAL) &&
		       reaches(finding->total_ns, diagnosis->busy_ns, CPU_MIN_PERCENT_OF_BUSY);
	if (finding->cause == CAUSE_FROZEN)
		return diagnosis->frozen_ns ||
		       reaches(finding->total_ns, interval_ns, MIN_PERCENT_OF_INTERVAL);

	/* The freezer of cgroup v1 leaves a sleeping thread in its wait, which then grows. */
	bool is_wait = finding->cause != CAUSE_NEIGHBOUR && finding->cause != CAUSE_THROTTLED;
	uint64_t excused_ns = is_wait ? diagnosis->frozen_ns * diagnosis->target->runq.threads : 0;
	uint64_t total_ns = finding->total_ns - MIN(finding->total_ns, excused_ns);

	return finding->stuck_threads ||
	       (reaches(total_ns, interval_ns, MIN_PERCENT_OF_INTERVAL) &&
		reaches(finding->total_ns, diagnosis->busy_ns, MIN_PERCENT_OF_BUSY));
}

static int compare_findings(const void *left, const void *right, void *context)
{
	const struct finding *a = left, *b = right;
	const struct diagnosis *diagnosis = context;

	if (diagnosis->frozen_ns && (a->cause == CAUSE_FROZEN) != (b->cause == CAUSE_FROZEN))
		return a->cause == CAUSE_FROZEN ? -1 : 1;
	return compare_numbers(b->total_ns, a->total_ns) ?: compare_numbers(a->cause, b->cause);
}

struct diagnosis diagnose(const struct trace *trace, const struct traced_target *target)
{
	struct diagnosis diagnosis = { .target = target };
	struct finding by_cause[CAUSE_COUNT] = {};
	uint64_t interval_ns = trace->to_ns - trace->from_ns;

	if (target->state == TARGET_FROZEN ||
	    reaches(target->frozen_ns, interval_ns, MIN_PERCENT_OF_INTERVAL))
		diagnosis.frozen_ns = MAX(MIN(target->frozen_ns, interval_ns), 1);
	account_for_waits(&diagnosis, trace, by_cause);
	account_for_running(&diagnosis, trace, by_cause);
	account_for_queues(&diagnosis, by_cause);
	for (int part = 0; part < PART_IDLE; part++)
		diagnosis.busy_ns += diagnosis.time_ns[part];
	by_cause[CAUSE_FROZEN].total_ns =
		diagnosis.frozen_ns ?: diagnosis.frozen_threads_ns + diagnosis.stopped_threads_ns;
	const struct limits *limits = target->source_limits ?: &target->limits;

	by_cause[CAUSE_THROTTLED].limit = limits_tightest(limits, LIMIT_CPU);
	by_cause[CAUSE_MEMORY].limit = limits_tightest(limits, LIMIT_MEMORY);
	by_cause[CAUSE_DISK].device = block_busiest(&target->block);
	for (enum cause cause = 0; cause < CAUSE_IDLE; cause++) {
		by_cause[cause].cause = cause;
		if (stands_out(&diagnosis, &by_cause[cause], interval_ns))
			diagnosis.findings[diagnosis.finding_count++] = by_cause[cause];
	}
	qsort_r(diagnosis.findings, diagnosis.finding_count, sizeof(*diagnosis.findings),
		compare_findings, &diagnosis);
	if (!diagnosis.finding_count)
		diagnosis.findings[diagnosis.finding_count++] =
			(struct finding){ .cause = CAUSE_IDLE };
	return diagnosis;
}

static int compare_diagnoses(const void *left, const void *right)
{
	const struct diagnosis *a = left, *b = right;

	return compare_numbers(b->findings->total_ns, a->findings->total_ns)
		       ?: compare_numbers(a->target, b->target);
}

diagnosis_list diagnose_all(const struct trace *trace)
{
	diagnosis_list list = {};

	trace_for_each_target(target, trace)
		*array_add(&list) = diagnose(trace, target);
	array_sort(&list, compare_diagnoses);
	return list;
}
