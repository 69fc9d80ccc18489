/* What a client of `serve` sends, as far as the server takes it before it forks; and a policy. */
#include "base/cleanup.h"
#include "cli/server_request.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(policy_release) struct policy policy = {};
	cleanup(request_release) struct request request = {};
	struct trace_spec trace_spec = {};
	struct policy_value reach;
	struct error err;

	policy_parse(&policy, (const char *)data, size, "policy", &err);

	struct rules rules =
		policy_rules(&policy, &(struct container){ .id = "id", .name = "web" }, 7);

	if (request_parse(&request, (const char *)data, size, &err) == 0 &&
	    trace_spec_from_request(&request, &trace_spec, &err) == 0) {
		assert(!trace_spec.capture.stacks.debug_directories.count &&
		       !trace_spec.capture.stacks.store && !trace_spec.capture.stacks.fills_store);
		assert(trace_spec_check(&trace_spec, &(struct caller){ .uid = 7 }, &rules, &reach,
					&err) < 0 ||
		       reach.number == REACH_OWN);
	}
	selection_release(&trace_spec.selection);
	return 0;
}
