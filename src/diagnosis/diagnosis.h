/* `why`: all of a target's time, and what in it stands out. */
#pragma once

#include "diagnosis/rule.h"

struct diagnosis {
	struct facts facts;
	ARRAY(struct finding) findings; /* the most important first; at least one */
};

typedef ARRAY(struct diagnosis) diagnosis_list;

struct diagnosis diagnose(const struct trace *trace, const struct traced_target *target);
void diagnosis_release(struct diagnosis *diagnosis);
/* The worst first. */
diagnosis_list diagnose_all(const struct trace *trace);
void diagnoses_release(diagnosis_list *diagnoses);

/* The time by which a finding is ranked. */
static inline uint64_t finding_time_ns(const struct finding *finding)
{
	return finding->rank == RANK_REQUESTS ? finding->requests_ns : finding->total_ns;
}
