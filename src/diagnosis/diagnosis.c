#include "diagnosis/diagnosis.h"

#include <sys/param.h>

#define LEADING_PERCENT 25
#define REPLACING_PERCENT 50

static uint64_t order_of(const struct finding *finding)
{
	return MAX(finding_time_ns(finding), finding->lead_ns);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare_numbers(b->rank, a->rank) ?: compare_numbers(order_of(b), order_of(a)) ?: compare_numbers(a->rule->cause, b->rule->cause) ?: strcmp(a->rule->name, b->rule->name);
}

/* Whether those found so far have at least half of its time. */
static bool is_said_already(const struct diagnosis *diagnosis, const struct finding *general)
{
	uint64_t said_ns = 0;

	array_for_each(finding, &diagnosis->findings)
		if (finding->rule->cause == general->rule->cause)
			said_ns += general->rank == RANK_REQUESTS ? finding->requests_ns
								  : finding->total_ns;
	return reaches(said_ns, finding_time_ns(general), 50);
}

static bool refines(const struct rule *rule, const struct rule *general)
{
	for (const struct rule *const *other = rule->refines; other && *other; other++)
		if (*other == general)
			return true;
	return false;
}

/* A limit that holds it back stays worth knowing, whatever has used it up. */
static void put_before_general(struct diagnosis *diagnosis, struct finding *finding)
{
	size_t kept = 0;

	array_for_each(general, &diagnosis->findings) {
		uint64_t own_ns =
			general->rank == RANK_REQUESTS ? finding->requests_ns : finding->total_ns;
		bool leads = refines(finding->rule, general->rule) &&
			     reaches(own_ns, finding_time_ns(general), LEADING_PERCENT);

		if (leads && general->rank >= finding->rank) {
			finding->lead_ns =
				MAX(general->rank == finding->rank ? finding->lead_ns : 0,
				    order_of(general) + 1);
			finding->rank = general->rank;
		}
		if (!leads || !reaches(own_ns, finding_time_ns(general), REPLACING_PERCENT) ||
		    (general->limit && !finding->limit))
			diagnosis->findings.items[kept++] = *general;
	}
	diagnosis->findings.count = kept;
}

struct diagnosis diagnose(const struct trace *trace, const struct traced_target *target)
{
	struct diagnosis diagnosis = { .facts = { trace,
						  target,
						  trace->to_ns - trace->from_ns,
						  thread_time_of(trace, target),
						  {} } };
	struct facts *facts = &diagnosis.facts;

	facts->requests = request_time_of(&target->net, &facts->threads, facts->interval_ns);
	for (const struct rule *const *rule = rules; *rule; rule++) {
		struct finding finding = { .rule = *rule };

		if (!(*rule)->find(facts, &finding) ||
		    (*rule == &network_rule && is_said_already(&diagnosis, &finding)) ||
		    (*rule == &nothing_rule && diagnosis.findings.count))
			continue;
		put_before_general(&diagnosis, &finding);
		*array_add(&diagnosis.findings) = finding;
	}
	/* Their time may be spread so thin that no one rule has its share. */
	if (facts->requests.are_slow && diagnosis.findings.items->rule == &nothing_rule)
		*diagnosis.findings.items =
			(struct finding){ &unexplained_rule, RANK_REQUESTS,
					  .stack = facts->threads.hot_spot.stack };
	array_sort(&diagnosis.findings, compare_findings);
	return diagnosis;
}

void diagnosis_release(struct diagnosis *diagnosis)
{
	request_time_release(&diagnosis->facts.requests);
	array_free(&diagnosis->findings);
}

static int compare_diagnoses(const void *left, const void *right)
{
	const struct diagnosis *a = left, *b = right;
	const struct finding *first = a->findings.items, *second = b->findings.items;

	return compare_numbers(first->rule == &nothing_rule, second->rule == &nothing_rule) ?: compare_numbers(finding_time_ns(second), finding_time_ns(first)) ?: compare_numbers(a->facts.target->facts.target, b->facts.target->facts.target) ?: compare_numbers(a->facts.target->task.pid, b->facts.target->task.pid) ?: compare_numbers(a->facts.target->task.tid, b->facts.target->task.tid);
}

diagnosis_list diagnose_all(const struct trace *trace)
{
	diagnosis_list list = {};

	trace_for_each_target(target, trace)
		*array_add(&list) = diagnose(trace, target);
	array_sort(&list, compare_diagnoses);
	return list;
}

void diagnoses_release(diagnosis_list *diagnoses)
{
	array_for_each(diagnosis, diagnoses)
		diagnosis_release(diagnosis);
	array_free(diagnoses);
}
