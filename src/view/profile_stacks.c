#include "view/stacks_text.h"

static const struct profile *samples_of(const struct traced_target *target)
{
	return &target->profile;
}

static const struct stack_view cpu_time = {
	.title = "CPU time",
	.time_type = "cpu",
	.unit = UNIT_SAMPLES,
	.stacks_of = samples_of,
	.notes = view_profile_notes,
};

void view_profile_svg(const struct trace *trace, const struct output *output)
{
	flame_print(&cpu_time, trace, output);
}

void view_profile_pprof(const struct trace *trace, const struct output *output)
{
	pprof_print(&cpu_time, trace, output);
}

void view_profile_folded(const struct trace *trace, const struct output *output)
{
	folded_print(&cpu_time, trace, output);
}

void view_profile_notes(const struct trace *trace, const struct output *output)
{
	print_stack_notes(&cpu_time, trace, output);
}
