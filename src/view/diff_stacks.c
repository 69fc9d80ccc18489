#include "view/diff_stacks.h"

#include <math.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "view/flame.h"
#include "view/text.h"

/* One graph has one unit. */
static enum basis common_basis(const struct diff *diff)
{
	array_for_each(pair, &diff->pairs)
		if ((*pair)->basis != PER_REQUEST)
			return PER_SECOND;
	return PER_REQUEST;
}

void diff_stacks_add(struct diff_stacks *stacks, const struct diff *diff, enum when when,
		     const struct trace *trace)
{
	struct labels *labels = &stacks->labels;
	double unit_ns =
		stacks->is_of_waits ? 1 : (double)NS_PER_SECOND / MAX(trace->start.sample_hz, 1);

	labels_forget_frames(labels);
	labels->code = &trace->code;
	labels->reserved = "";
	labels->merge_unnamed = labels->is_for_comparing = labels->keeps_kinds = true;
	stacks->basis = common_basis(diff);
	trace_for_each_target(target, trace) {
		const struct pair *pair = diff_pair_of(diff, when, target);

		if (!pair)
			continue;

		const char *name =
			labels_of_group(labels, pair->sides[AFTER].identity.strings[TARGET_NAME]);
		const struct measured *side = &pair->sides[when];
		double divisor = series_total(stacks->basis == PER_REQUEST ? &side->requests
									   : &side->seconds);

		stack_trie_add(&stacks->trie, labels, stack_trie_child(&stacks->trie, 0, name),
			       stacks->is_of_waits ? &target->waits : &target->profile, when,
			       unit_ns / MAX(divisor, 1e-9));
	}
}

void diff_stacks_release(struct diff_stacks *stacks)
{
	stack_trie_release(&stacks->trie);
	labels_release(&stacks->labels);
}

char *diff_stacks_title(const struct diff_stacks *stacks)
{
	return must_format("%s for each %s", stacks->is_of_waits ? "Blocked time" : "CPU time",
			   basis_names[stacks->basis]);
}

static void define_frame(void *code, const struct record *record)
{
	(record->type == RECORD_FRAME ? code_add_frame : code_add_name)(code, record);
}

/* The sides' frames are numbered apart, so the graph gets its own: one for each label. */
static void define_frames(const struct labels *labels, struct code *code)
{
	cleanup(stream_release) struct stream stream = { .consume = define_frame,
							 .consumer = code };
	label_list all = labels_all(labels);

	for (uint32_t number = 1; number <= all.count; number++) {
		stream_put(&stream, RECORD_FRAME, 0, &(struct frame_record){ .frame = number });
		stream_put(&stream, RECORD_NAME, 0, &(struct name_record){ number },
			   all.items[number - 1]);
	}
	array_free(&all);
}

/* A stack's counts of waits have no other use here. */
static void sides_of(const struct stack_count *stack, uint64_t *before, uint64_t *after)
{
	*before = stack->ended;
	*after = stack->open;
}

/* Each is as wide as on the side that has more of it, so that what has gone shows too. */
static void fill_profile(const struct diff_stacks *stacks, struct profile *profile)
{
	const struct trie_node *nodes = stacks->trie.nodes.items;

	table_for_each(struct trie_weight, weight, &stacks->trie.weights) {
		size_t depth = 0;

		for (uint32_t node = weight->node; node; node = nodes[node].parent)
			depth++;

		cleanup_free uint32_t *frames = must(calloc(depth + 1, sizeof(*frames)));

		for (uint32_t node = weight->node, at = depth; node; node = nodes[node].parent)
			frames[--at] = labels_number_of(&stacks->labels, nodes[node].label) + 1;

		struct stack_count *stack = profile_add_stack(
			profile,
			&(struct stack_count){ .comm = "all", .frames = frames, .depth = depth },
			STACK_WHOLE);

		*(weight->column == BEFORE ? &stack->ended : &stack->open) =
			llround(weight->weight);
		stack->count = MAX(stack->ended, stack->open);
	}
}

void view_diff_svg(const struct diff_stacks *stacks, const struct shown_diff *shown,
		   const struct output *output)
{
	cleanup(code_release) struct code code = {};
	cleanup(profile_clear) struct profile profile = {};
	cleanup(call_tree_release) struct call_tree tree = { .labels = { .code = &code,
									 .reserved = "" } };
	cleanup_free char *subject = diff_stacks_title(stacks);
	struct captured captured;
	const struct output *notes = capture_output(&captured, output);

	print_diff_sides(shown, notes);
	print_unmatched(shown->diff, notes);
	fputs("Each stack is as wide as on the side that has more of it. A small difference may be chance: `ctbpf diff` as text says which are clear.\n",
	      notes->file);

	cleanup_free char *text = captured_text(&captured);

	define_frames(&stacks->labels, &code);
	fill_profile(stacks, &profile);
	call_tree_add(&tree, NULL, &profile);
	call_tree_sort(&tree);
	flame_draw(&(struct flame_picture){ &tree, UNIT_NANOSECONDS, subject,
					    "red has grown, blue has shrunk", text,
					    tally_total(&shown->wholes[BEFORE]->lost) +
						    tally_total(&shown->wholes[AFTER]->lost),
					    sides_of },
		   output->file);
}
