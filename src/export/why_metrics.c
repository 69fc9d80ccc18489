#include "export/why_metrics.h"

#include "base/cleanup.h"
#include "view/findings.h"

_Static_assert(PART_COUNT <= MAX_WHY_PARTS, "each part has a series");

void why_metrics_add(struct why_metrics *why, const struct trace *trace,
		     const struct traced_target *target)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(trace, target);
	size_t count = 0;

	for (int part = 0; part < PART_COUNT; part++) {
		why->threads_ns[part] += diagnosis.facts.threads.parts_ns[part];
		why->requests_ns[part] += diagnosis.facts.requests.parts_ns[part];
	}
	/* Those of a container that has ended stay for its last scrape. */
	if (target->state == TARGET_ENDED && !target->has_records)
		return;
	memset(why->findings, 0, sizeof(why->findings));
	array_for_each(finding, &diagnosis.findings) {
		if (finding->rule == &nothing_rule || count == MAX_WHY_FINDINGS)
			break;
		why->findings[count].rule = finding->rule->name;
		why->findings[count++].cause = cause_names[finding->rule->cause];
	}
}
