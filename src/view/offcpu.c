#include "base/cleanup.h"
#include "view/comparison.h"
#include "view/stack_json.h"
#include "view/stacks_text.h"

static const struct profile *waits_of(const struct traced_target *target)
{
	return &target->waits;
}

static const struct stack_view blocked_time = {
	.title = "Blocked time",
	.time_type = "blocked",
	.unit = UNIT_NANOSECONDS,
	.stacks_of = waits_of,
	.notes = view_offcpu_notes,
};

static uint64_t count_waits(const struct profile *waits)
{
	uint64_t count = 0;

	table_for_each(struct stack_count, stack, &waits->stacks)
		count += stack->ended + stack->open;
	return count;
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	return (struct compared){ target->waits.samples,
				  { format_count(count_waits(&target->waits)),
				    format_duration(target->waits.samples, output->unicode) },
				  describe_top_function(trace, &target->waits) };
}

void view_offcpu_text(const struct trace *trace, const struct output *output)
{
	print_comparison(output, trace,
			 &(struct comparison){ { "WAITS", "BLOCKED" }, "MOST TIME IN", summarize });
	array_for_each(target, &trace->targets) {
		print_target_heading(output, trace, target, count_waits(&target->waits), "wait");
		if (target->waits.samples)
			fprintf(output->file, "Blocked for %s, summed over its threads.\n",
				format_duration(target->waits.samples, output->unicode).text);
		print_stacks(output, trace, target, &target->waits);
	}
	print_losses(output, trace);
}

static json_t *json_stacks(struct json_frames *frames, const struct profile *waits)
{
	stack_list stacks = profile_sorted(waits);
	json_t *array = json_array();

	array_for_each(stack, &stacks) {
		json_t *object = json_append_object(array);

		json_add_number(object, "total_ns", (*stack)->count);
		json_add_number(object, "count", (*stack)->ended + (*stack)->open);
		json_add_number(object, "still_waiting", (*stack)->open);
		json_add(object, "state",
			 json_text((*stack)->facts & WAIT_UNINTERRUPTIBLE ? "disk" : "sleep"));
		json_add_stack(object, frames, *stack);
	}
	array_free(&stacks);
	return array;
}

void view_offcpu_json(const struct trace *trace, const struct output *output)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	json_t *result = json_result(trace, output);

	array_for_each(target, &trace->targets) {
		json_t *object = json_add_target(result, trace, target, !target->waits.samples);

		json_add_number(object, "total_ns", target->waits.samples);
		json_add(object, "truncated", json_truncated(&target->waits));
		json_add(object, "stacks", json_stacks(&frames, &target->waits));
	}
	json_print_line(result, output);
}

void view_offcpu_folded(const struct trace *trace, const struct output *output)
{
	folded_print(&blocked_time, trace, output);
}

void view_offcpu_svg(const struct trace *trace, const struct output *output)
{
	flame_print(&blocked_time, trace, output);
}

void view_offcpu_pprof(const struct trace *trace, const struct output *output)
{
	pprof_print(&blocked_time, trace, output);
}

void view_offcpu_notes(const struct trace *trace, const struct output *output)
{
	print_stack_notes(&blocked_time, trace, output);
}
