#include "base/cleanup.h"
#include "view/comparison.h"
#include "view/goroutines.h"
#include "view/stack_json.h"
#include "view/stacks_text.h"
#include "view/wakers.h"

static const struct profile *waits_of(const struct traced_target *target)
{
	return &target->waits;
}

static const struct stack_view blocked_time = {
	.title = "Blocked time",
	.time_type = "blocked",
	.unit = UNIT_NANOSECONDS,
	.stacks_of = waits_of,
	.is_of_waits = true,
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
	trace_for_each_target(target, trace) {
		print_target_heading(output, trace, target, count_waits(&target->waits), "wait");
		if (target->waits.samples)
			fprintf(output->file, "Blocked for %s, summed over its threads.\n",
				format_duration(target->waits.samples, output->unicode).text);
		print_stacks(output, trace, target, &target->waits);
		if (trace->start.traits & TRAIT_WAKERS)
			print_wakers(output, trace, target);
		if (trace->start.traits & TRAIT_GOROUTINES)
			print_goroutines(output, trace, target);
	}
	print_closing(output, trace);
}

static void write_stacks(struct json_writer *writer, struct json_frames *frames,
			 const struct profile *waits, bool has_wakers)
{
	stack_list stacks = profile_sorted(waits);

	json_open_array(writer, "stacks");
	array_for_each(stack, &stacks) {
		json_t *object = json_object();

		json_add_number(object, "total_ns", (*stack)->count);
		json_add_number(object, "count", (*stack)->ended + (*stack)->open);
		json_add_number(object, "still_waiting", (*stack)->open);
		json_add(object, "state",
			 json_text((*stack)->facts & WAIT_UNINTERRUPTIBLE ? "disk" : "sleep"));
		json_add_stack(object, frames, *stack);
		if (has_wakers)
			json_add(object, "wakers", json_wakers(frames, *stack));
		json_write(writer, object);
	}
	json_close_array(writer);
	array_free(&stacks);
}

void view_offcpu_json(const struct trace *trace, const struct output *output)
{
	cleanup(json_frames_release) struct json_frames frames = { .code = &trace->code };
	struct json_writer writer = json_begin_result(trace, output);

	trace_for_each_target(target, trace) {
		json_t *object = json_target(trace, target, !target->waits.samples);

		json_add_number(object, "total_ns", target->waits.samples);
		json_add(object, "truncated", json_truncated(&target->waits));
		json_open_object(&writer, object);
		write_stacks(&writer, &frames, &target->waits, trace->start.traits & TRAIT_WAKERS);
		if (trace->start.traits & TRAIT_GOROUTINES)
			write_goroutines(&writer, &frames, trace, target);
		json_close_object(&writer, NULL);
	}
	json_end_result(&writer, NULL);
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
	if (trace->start.traits & TRAIT_GOROUTINES)
		fputs("The times below " GOROUTINE_COMM " are estimates: goroutines are sampled.\n",
		      output->file);
}
