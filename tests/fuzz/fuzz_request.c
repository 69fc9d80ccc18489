/* What a client of `serve` sends, as far as the server takes it before it forks; and a policy. */
#include "base/cleanup.h"
#include "cli/asking.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(policy_release) struct policy policy = {};
	cleanup(ask_release) struct ask ask = {};
	struct demand demand = {};
	struct policy_value reach;
	struct error err;

	policy_parse(&policy, (const char *)data, size, "policy", &err);

	struct rules rules =
		policy_rules(&policy, &(struct container){ .id = "id", .name = "web" }, 7);

	if (ask_parse(&ask, (const char *)data, size, &err) == 0 &&
	    demand_from_ask(&ask, &demand, &err) == 0) {
		assert(!demand.capture.debug_directories.count && !demand.capture.store &&
		       !demand.capture.fills_store);
		assert(demand_check(&demand, &(struct peer){ .uid = 7 }, &rules, &reach, &err) <
			       0 ||
		       reach.number == REACH_OWN);
	}
	selection_release(&demand.selection);
	return 0;
}
