#include "view/goroutines.h"

#include <sys/param.h>

#include "diagnosis/goroutine_waits.h"
#include "view/stack_line.h"
#include "view/text.h"

#define MAX_STACKS 15

static const char *const reasons[PARKED_REASON_COUNT] = {
	[PARKED_OTHER] = "other",	   [PARKED_MUTEX] = "mutex",
	[PARKED_RECEIVE] = "chan receive", [PARKED_SEND] = "chan send",
	[PARKED_SELECT] = "select",	   [PARKED_SLEEP] = "sleep",
	[PARKED_NETWORK] = "network",	   [PARKED_WAIT_GROUP] = "wait group",
	[PARKED_CONDITION] = "condition",  [PARKED_COLLECTOR] = "collector",
	[PARKED_RUNTIME] = "runtime",
};

static double average_of(const struct trace *trace, const struct stack_count *stack)
{
	return (double)stack->count / MAX(trace->to_ns - trace->from_ns, 1);
}

static void print_parked(const struct output *output, const struct trace *trace,
			 const struct stack_count *stack, const struct goroutine_wait *wait)
{
	struct stack_count shown = *stack;

	shown.comm = reasons[wait->reason];
	shown.depth = wait->outer_depth ?: stack->depth;
	fprintf(output->file, "%10.1f  %7s  ", average_of(trace, stack),
		format_count(stack->ended).text);
	print_stack_line(output, trace, &shown, false);
}

void print_goroutines(const struct output *output, const struct trace *trace,
		      const struct traced_target *target)
{
	stack_list stacks = profile_sorted(&target->goroutines);
	size_t count = 0;

	if (!stacks.count) {
		fputs("\nNo parked goroutine was seen.\n", output->file);
		return;
	}
	fprintf(output->file, "\n%10s  %7s  PARKED ON\n", "GOROUTINES", "SAMPLES");
	array_for_each(stack, &stacks) {
		struct goroutine_wait wait = goroutine_wait_of(&trace->code, *stack);

		if (wait.reason != PARKED_RUNTIME && count++ < MAX_STACKS)
			print_parked(output, trace, *stack, &wait);
	}
	if (count > MAX_STACKS)
		fprintf(output->file, "%19s  ... %zu more stacks, which the other formats have\n",
			"", count - MAX_STACKS);
	fputs("Goroutines are sampled, so these averages are estimates. The runtime's own are left out.\n",
	      output->file);
	array_free(&stacks);
}

void write_goroutines(struct json_writer *writer, struct json_frames *frames,
		      const struct trace *trace, const struct traced_target *target)
{
	stack_list stacks = profile_sorted(&target->goroutines);

	json_open_array(writer, "goroutines");
	array_for_each(stack, &stacks) {
		json_t *object = json_object();

		json_add(object, "reason",
			 json_text(reasons[goroutine_wait_of(&trace->code, *stack).reason]));
		json_add_number(object, "total_ns", (*stack)->count);
		json_add(object, "average", json_real(average_of(trace, *stack)));
		json_add(object, "sampled", json_true());
		json_add_number(object, "samples", (*stack)->ended);
		json_add_stack(object, frames, *stack);
		json_write(writer, object);
	}
	json_close_array(writer);
	array_free(&stacks);
}
