#include "base/clock.h"
#include "view/comparison.h"
#include "view/stacks_text.h"

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	uint64_t samples = target->profile.samples,
		 cpu_ns = samples * NS_PER_SECOND / (trace->start.sample_hz ?: 1);

	return (struct compared){ samples,
				  { format_count(samples), format_duration(cpu_ns, output->unicode),
				    format_percent(cpu_ns, trace->to_ns - trace->from_ns) },
				  describe_top_function(trace, &target->profile) };
}

void view_profile_text(const struct trace *trace, const struct output *output)
{
	print_comparison(output, trace,
			 &(struct comparison){ { "SAMPLES", "CPU TIME", "OF A CPU" },
					       "MOST TIME IN",
					       summarize });
	trace_for_each_target(target, trace) {
		print_target_heading(output, trace, target, target->profile.samples, "sample");
		print_stacks(output, trace, target, &target->profile);
	}
	print_closing(output, trace);
}
