#include "diagnosis/rule.h"

#include <sys/param.h>

#define MIN_PERCENT_OF_REQUESTS 15
/* A delay of threads stands out if it is this much of the interval, and of all work and waiting. */
#define MIN_PERCENT_OF_INTERVAL 5
#define MIN_PERCENT_OF_BUSY 10
/* Where requests are answered well enough, it takes more. */
#define MIN_PERCENT_BESIDE_REQUESTS 50

const struct rule *const rules[] = {
	&frozen_rule,
	&cpu_rule,
	&neighbour_rule,
	&quota_rule,
	&disk_rule,
	&lock_rule,
	&memory_rule,
	&slow_peer_rule,
	&nagle_rule,
	&retransmits_rule,
	&dns_rule,
	&connect_rule,
	&ports_rule,
	&listen_queue_rule,
	&network_rule,
	&stalled_rule,
	&unexplained_rule,
	&goroutine_rule,
	&deadlock_rule,
	&interpreter_lock_rule,
	&collector_rule,
	&output_rule,
	&short_processes_rule,
	&close_loop_rule,
	&copy_up_rule,
	&clock_rule,
	&bursts_rule,
	&memory_high_rule,
	&page_cache_rule,
	&oom_rule,
	&nothing_rule,
	NULL,
};

static bool has_share(const struct facts *facts, const struct finding *finding)
{
	return reaches(finding->requests_ns, facts->requests.total_ns, MIN_PERCENT_OF_REQUESTS);
}

bool delays_requests(const struct facts *facts, struct finding *finding)
{
	if (!facts->requests.are_slow || !has_share(facts, finding))
		return false;
	finding->rank = RANK_REQUESTS;
	return true;
}

bool delay_stands_out(const struct facts *facts, struct finding *finding)
{
	enum cause cause = finding->rule->cause;
	/* The freezer of cgroup v1 leaves a sleeping thread in its wait, which then grows. */
	bool is_wait = cause != CAUSE_NEIGHBOUR && cause != CAUSE_THROTTLED && cause != CAUSE_CPU;
	uint64_t excused_ns = is_wait ? facts->threads.frozen_ns * facts->target->runq.threads : 0;
	bool is_limit = cause == CAUSE_THROTTLED || cause == CAUSE_MEMORY;

	if (delays_requests(facts, finding))
		return true;
	/* Quick requests that are many enough to be always waiting are under pressure too. */
	if (has_share(facts, finding) &&
	    reaches(facts->requests.total_ns, facts->interval_ns, MIN_PERCENT_BESIDE_REQUESTS))
		finding->rank = RANK_REQUESTS;
	return finding->stuck_threads ||
	       (reaches(less(finding->total_ns, excused_ns), facts->interval_ns,
			facts->requests.count && !is_limit ? MIN_PERCENT_BESIDE_REQUESTS
							   : MIN_PERCENT_OF_INTERVAL) &&
		reaches(finding->total_ns, thread_time_busy_ns(&facts->threads),
			MIN_PERCENT_OF_BUSY));
}

bool part_stands_out(const struct facts *facts, struct finding *finding, enum part part)
{
	finding->total_ns = facts->threads.parts_ns[part];
	finding->requests_ns = facts->requests.parts_ns[part];
	finding->stack = facts->threads.waits[part].stack;
	finding->stuck_threads = facts->threads.waits[part].stuck_threads;
	return delay_stands_out(facts, finding);
}

static void add_waits_of(const struct facts *facts, struct finding *finding, stack_test *test,
			 const struct profile *waits, uint64_t parts_ns[PART_COUNT])
{
	const struct stack_count *largest = NULL;

	table_for_each(struct stack_count, stack, &waits->stacks) {
		if (!test(facts, stack))
			continue;

		enum part part = is_of_goroutine(stack)
					 ? PART_LOCK
					 : thread_time_part_of(&facts->trace->code, stack);

		finding->total_ns += stack->count;
		if (part < PART_IDLE)
			parts_ns[part] += stack->count;
		if (!largest || stack->count > largest->count)
			largest = stack;
	}
	finding->stack = finding->stack ?: largest;
}

void finding_add_waits(const struct facts *facts, struct finding *finding, stack_test *test)
{
	uint64_t parts_ns[PART_COUNT] = {};

	add_waits_of(facts, finding, test, &facts->target->waits, parts_ns);
	add_waits_of(facts, finding, test, &facts->target->goroutines, parts_ns);
	for (int part = 0; part < PART_IDLE; part++) {
		uint64_t whole_ns =
			facts->threads.parts_ns[part] +
			(part == PART_LOCK ? facts->threads.goroutine_locks.total_ns : 0);

		finding->requests_ns += scaled(facts->requests.parts_ns[part],
					       MIN(parts_ns[part], whole_ns), whole_ns);
	}
}

void finding_add_cpu_share(const struct facts *facts, struct finding *finding, uint64_t part,
			   uint64_t whole)
{
	const struct thread_time *threads = &facts->threads;
	const uint64_t *requests_ns = facts->requests.parts_ns;

	part = MIN(part, whole);
	finding->total_ns += scaled(threads->parts_ns[PART_RUNNING] + threads->behind_own_ns +
					    threads->parts_ns[PART_THROTTLED],
				    part, whole);
	finding->requests_ns +=
		scaled(requests_ns[PART_RUNNING] + requests_ns[PART_THROTTLED] +
			       scaled(requests_ns[PART_RUNQUEUE], threads->behind_own_ns,
				      threads->parts_ns[PART_RUNQUEUE]),
		       part, whole);
}

void finding_add_samples(const struct facts *facts, struct finding *finding, stack_test *test)
{
	const struct stack_count *largest = NULL;

	table_for_each(struct stack_count, stack, &facts->target->profile.stacks) {
		if (!test(facts, stack))
			continue;
		finding->samples += stack->count;
		if (!largest || stack->count > largest->count)
			largest = stack;
	}
	finding->stack = finding->stack ?: largest;
	finding_add_cpu_share(facts, finding, finding->samples, facts->target->profile.samples);
}

void finding_add_child_time(const struct facts *facts, struct finding *finding, uint64_t cpu_ns)
{
	struct exited children = exits_total(&facts->target->exits, EXIT_SHORT_LIVED);

	finding->requests_ns +=
		MIN(facts->requests.parts_ns[PART_STALLED], MIN(cpu_ns, children.cpu_ns));
}
