/*
 * Each piece of code is tried with a frame that it may have, and followed as far as it leads. That
 * trial stands only if something bears it out, such as a return with an empty frame, and nothing
 * contradicts it.
 */
#include "unwind/flow.h"

#include "base/table.h"

#define MAX_DEPTH (1 << 24)
#define MAX_LOOKAHEAD 48
/* Real code needs about 3. A hostile file could make each trial fail at its very end. */
#define WORK_PER_INSTRUCTION 32
#define NOWHERE UINT32_MAX

struct step {
	uint32_t offset;
	uint32_t target; /* an index, or NOWHERE */
	uint32_t trial;	 /* 0 until it is reached */
	struct flow_instruction instruction;
	struct flow_frame frame;
	bool has_symbol, is_called, is_jumped_to;
};

struct arrival {
	uint32_t index;
	struct flow_frame frame;
};

struct flow {
	const struct flow_machine *machine;
	const struct flow_code *code;
	ARRAY(struct step) steps;
	struct table dead_ends; /* the offsets of functions that do not return */
	int64_t work_left;

	uint32_t trial;
	bool is_from_entry, is_sure_start, is_borne_out, is_contradicted, has_computed_jump;
	ARRAY(uint32_t) reached, pending;
	/* From calls that may never return. They wait until all the surer ways have been taken. */
	ARRAY(struct arrival) deferred;
};

static const struct flow_frame unknown_frame = {
	FLOW_UNKNOWN, FLOW_UNKNOWN, FLOW_UNKNOWN, FLOW_UNKNOWN, false, false, 0
};

int32_t flow_above(int32_t depth, int64_t offset)
{
	return depth == FLOW_UNKNOWN || offset > depth || depth - offset > MAX_DEPTH
		       ? FLOW_UNKNOWN
		       : depth - offset;
}

void flow_move_sp(struct flow_frame *frame, int32_t from, int64_t offset)
{
	frame->is_impossible |= from != FLOW_UNKNOWN && offset > from;
	frame->sp = flow_above(from, offset);
}

bool flow_frame_is_known(const struct flow_frame *frame)
{
	return (frame->sp != FLOW_UNKNOWN || frame->fp != FLOW_UNKNOWN) &&
	       frame->saved_fp != FLOW_UNKNOWN && frame->saved_return != FLOW_UNKNOWN;
}

static bool is_start(const struct step *step)
{
	return step->has_symbol || step->is_called;
}

static int64_t target_offset(const struct step *step)
{
	return step->offset + step->instruction.distance;
}

static void decode_all(struct flow *flow)
{
	const struct flow_code *code = flow->code;
	enum flow_kind previous = FLOW_TRAP;

	for (uint32_t offset = 0; offset < code->size;) {
		struct step *step = array_add(&flow->steps);

		step->offset = offset;
		step->instruction =
			flow->machine->decode(code->bytes + offset, code->size - offset);
		step->has_symbol = previous != FLOW_PLAIN && previous != FLOW_BRANCH &&
				   code->has_symbol(code->context, offset);
		previous = step->instruction.kind;
		offset += step->instruction.size;
	}
}

static void link_targets(struct flow *flow)
{
	array_for_each(step, &flow->steps) {
		int64_t offset = step->instruction.has_target ? target_offset(step) : -1;
		size_t count = offset < 0 ? 0 : array_count_up_to(&flow->steps, offset, offset);
		struct step *target = &flow->steps.items[count ? count - 1 : 0];

		step->target = target->offset == offset ? count - 1 : NOWHERE;
		if (step->target != NOWHERE)
			*(step->instruction.kind == FLOW_CALL ? &target->is_called
							      : &target->is_jumped_to) = true;
	}
}

static uint32_t past_padding(const struct flow *flow, uint32_t index)
{
	for (int i = 0; i < MAX_LOOKAHEAD && index < flow->steps.count; i++, index++)
		if (flow->steps.items[index].instruction.kind != FLOW_PADDING ||
		    is_start(&flow->steps.items[index]))
			return index;
	return NOWHERE;
}

/* A call that is the last instruction of its function shows that the callee does not return. */
static void find_dead_ends(struct flow *flow)
{
	array_for_each(step, &flow->steps) {
		if (step->instruction.kind != FLOW_CALL || !step->instruction.has_target)
			continue;

		uint32_t next = past_padding(flow, step - flow->steps.items + 1);

		if (next != NOWHERE && is_start(&flow->steps.items[next]))
			table_find_or_add(&flow->dead_ends, &(int64_t){ target_offset(step) },
					  sizeof(int64_t), 1);
	}
}

static void perform(struct flow *flow, const struct step *step, struct flow_frame *frame)
{
	flow->work_left--;
	if (!frame->is_first)
		flow->machine->perform(frame, flow->code->bytes + step->offset,
				       step->instruction.size);
}

static bool is_empty(const struct flow *flow, const struct flow_frame *frame)
{
	const struct flow_frame *entry = &flow->machine->entry;

	return frame->sp == entry->sp && !frame->saved_fp &&
	       frame->saved_return == entry->saved_return;
}

/* Whether it makes a frame before its first call, or returns without having had one. */
static bool looks_like_start(struct flow *flow, uint32_t index)
{
	struct flow_frame frame = flow->machine->entry;

	for (int i = 0; i < MAX_LOOKAHEAD && index < flow->steps.count; i++) {
		const struct step *step = &flow->steps.items[index];
		enum flow_kind kind = step->instruction.kind;

		if (frame.is_impossible)
			return false;
		if (is_start(step) || kind == FLOW_RETURN)
			return is_empty(flow, &frame);
		if (kind == FLOW_CALL)
			return frame.is_first || flow->machine->can_call(&frame);
		if (kind > FLOW_JUMP)
			break;
		perform(flow, step, &frame);
		index = kind == FLOW_JUMP ? step->target : index + 1;
	}
	return flow->machine->can_call(&frame);
}

/* Where two ways meet, only what they agree on holds. Returns whether `kept` has changed. */
static bool agree(int32_t *kept, int32_t other)
{
	bool changes = *kept != other && *kept != FLOW_UNKNOWN;

	if (changes)
		*kept = FLOW_UNKNOWN;
	return changes;
}

static void merge(struct flow *flow, uint32_t index, const struct flow_frame *from)
{
	struct flow_frame *frame = &flow->steps.items[index].frame;

	if (frame->is_first != from->is_first)
		flow->is_contradicted = true;
	else if (agree(&frame->sp, from->sp) + agree(&frame->fp, from->fp) +
		 agree(&frame->saved_fp, from->saved_fp) +
		 agree(&frame->saved_return, from->saved_return) +
		 agree(&frame->constant, from->constant))
		*array_add(&flow->pending) = index;
}

static void claim(struct flow *flow, uint32_t index, const struct flow_frame *frame)
{
	flow->steps.items[index].trial = flow->trial;
	flow->steps.items[index].frame = *frame;
	*array_add(&flow->reached) = index;
	*array_add(&flow->pending) = index;
}

static void leave_function(struct flow *flow, const struct flow_frame *frame)
{
	if (is_empty(flow, frame) && !frame->is_first)
		flow->is_borne_out = true;
	else if (frame->sp != FLOW_UNKNOWN && frame->sp != flow->machine->entry.sp)
		flow->is_contradicted |= !frame->is_first;
}

static void join_earlier_trial(struct flow *flow, const struct flow_frame *earlier,
			       const struct flow_frame *frame)
{
	if (earlier->sp != FLOW_UNKNOWN && frame->sp != FLOW_UNKNOWN)
		*(earlier->sp == frame->sp ? &flow->is_borne_out : &flow->is_contradicted) = true;
	else if (frame->fp != FLOW_UNKNOWN && earlier->fp == frame->fp)
		flow->is_borne_out = true;
	flow->is_contradicted |= earlier->is_first != frame->is_first;
}

static void reach(struct flow *flow, uint32_t index, const struct flow_frame *frame, bool is_jump)
{
	if (index >= flow->steps.count)
		return;

	const struct step *step = &flow->steps.items[index];

	/* A function can end in a system call that does not return, and run into the next. */
	if (is_start(step)) {
		if (is_jump || is_empty(flow, frame))
			leave_function(flow, frame);
	} else if (!step->trial) {
		claim(flow, index, frame);
	} else if (step->trial == flow->trial) {
		merge(flow, index, frame);
	} else {
		join_earlier_trial(flow, &step->frame, frame);
	}
}

static void return_from_call(struct flow *flow, uint32_t index, const struct flow_frame *frame)
{
	const struct step *call = &flow->steps.items[index];
	uint32_t next = past_padding(flow, index + 1);

	if (next == NOWHERE || is_start(&flow->steps.items[next]) ||
	    (call->instruction.has_target &&
	     table_find(&flow->dead_ends, &(int64_t){ target_offset(call) }, sizeof(int64_t))) ||
	    (!is_empty(flow, &call->frame) && looks_like_start(flow, next)))
		return;
	/* Padding leads to a function or to a jump's target. Only unoptimised code has a lone nop.
	 */
	if (flow->steps.items[next].is_jumped_to)
		*array_add(&flow->deferred) = (struct arrival){ index + 1, *frame };
	else if (flow->steps.items[next].offset - flow->steps.items[index + 1].offset <= 1)
		reach(flow, index + 1, frame, false);
}

static void take_step(struct flow *flow, uint32_t index)
{
	const struct step *step = &flow->steps.items[index];
	enum flow_kind kind = step->instruction.kind;
	struct flow_frame frame = step->frame;

	if (kind == FLOW_RETURN) {
		leave_function(flow, &frame);
		flow->is_contradicted |=
			frame.is_first || (frame.sp == FLOW_UNKNOWN && !flow->is_sure_start);
	}
	if (kind == FLOW_CALL && (frame.is_first || flow->machine->can_call(&frame)))
		flow->is_borne_out |= flow->is_from_entry;
	else if (kind == FLOW_CALL && flow_frame_is_known(&frame))
		flow->is_contradicted |= !flow->is_sure_start && !flow->is_borne_out;
	flow->has_computed_jump |= kind == FLOW_COMPUTED_JUMP;
	perform(flow, step, &frame);
	flow->is_contradicted |= frame.is_impossible;
	if (kind == FLOW_BRANCH || kind == FLOW_JUMP)
		reach(flow, step->target, &frame, true);
	if (kind == FLOW_CALL)
		return_from_call(flow, index, &frame);
	else if (kind < FLOW_JUMP)
		reach(flow, index + 1, &frame, false);
}

static void take_deferred(struct flow *flow, struct arrival arrival)
{
	const struct step *next = &flow->steps.items[past_padding(flow, arrival.index)];

	/* Another frame there means that the call does not return, unless alloca() has been used.
	 */
	if (!next->trial || next->frame.sp == arrival.frame.sp ||
	    (next->frame.fp != FLOW_UNKNOWN && next->frame.fp == arrival.frame.fp))
		reach(flow, arrival.index, &arrival.frame, false);
}

static bool run_trial(struct flow *flow, uint32_t index, const struct flow_frame *frame)
{
	const struct step *first = &flow->steps.items[index];

	flow->trial++;
	flow->is_from_entry = is_empty(flow, frame);
	flow->is_sure_start = is_start(first);
	flow->is_borne_out = first->is_called;
	flow->is_contradicted = flow->has_computed_jump = false;
	flow->reached.count = flow->pending.count = flow->deferred.count = 0;
	claim(flow, index, frame);
	while (!flow->is_contradicted && (flow->pending.count || flow->deferred.count)) {
		if (flow->pending.count)
			take_step(flow, flow->pending.items[--flow->pending.count]);
		else
			take_deferred(flow, flow->deferred.items[--flow->deferred.count]);
		flow->is_contradicted |= flow->work_left < 0;
	}
	/* Code that is only ever jumped to and from, as Haskell's is, has symbols too. */
	if (!flow->is_contradicted &&
	    (flow->is_borne_out || (first->has_symbol && !flow->has_computed_jump)))
		return true;
	array_for_each(reached, &flow->reached)
		flow->steps.items[*reached].trial = 0;
	return false;
}

/* What is left is the cases of a switch, or a function that is only called through a pointer. */
static void try_guesses(struct flow *flow, uint32_t index, const struct flow_frame *at_switch,
			const struct flow_frame *at_call)
{
	const struct flow_frame *entry = &flow->machine->entry;
	bool is_start_likely = looks_like_start(flow, index);
	const struct flow_frame *guesses[] = { is_start_likely ? entry : at_switch,
					       is_start_likely ? at_switch : at_call,
					       is_start_likely ? &unknown_frame : entry };

	for (size_t i = 0; i < COUNT_OF(guesses); i++)
		if (flow_frame_is_known(guesses[i]) && run_trial(flow, index, guesses[i]))
			return;
}

static void try_the_rest(struct flow *flow)
{
	struct flow_frame at_switch = unknown_frame, at_call = unknown_frame;
	enum flow_kind previous = FLOW_TRAP;

	for (uint32_t index = 0; index < flow->steps.count && flow->work_left > 0; index++) {
		const struct step *step = &flow->steps.items[index];
		enum flow_kind kind = step->instruction.kind;

		if (kind == FLOW_PADDING)
			continue;
		if (previous >= FLOW_CALL && !step->trial && !is_start(step))
			try_guesses(flow, index, &at_switch, &at_call);
		if (step->trial && kind == FLOW_COMPUTED_JUMP && !is_empty(flow, &step->frame))
			at_switch = step->frame;
		if (step->trial && kind == FLOW_CALL)
			at_call = step->frame;
		previous = kind;
	}
}

static bool is_same(const struct flow_frame *a, const struct flow_frame *b)
{
	return a->sp == b->sp && a->fp == b->fp && a->saved_fp == b->saved_fp &&
	       a->saved_return == b->saved_return && a->is_first == b->is_first;
}

flow_rows flow_follow(const struct flow_machine *machine, const struct flow_code *code)
{
	struct flow flow = { .machine = machine, .code = code };
	flow_rows rows = {};

	decode_all(&flow);
	link_targets(&flow);
	find_dead_ends(&flow);
	flow.work_left = WORK_PER_INSTRUCTION * (int64_t)flow.steps.count;
	for (uint32_t index = 0; index < flow.steps.count; index++)
		if (is_start(&flow.steps.items[index]))
			run_trial(&flow, index, &machine->entry);
	try_the_rest(&flow);
	array_for_each(step, &flow.steps) {
		const struct flow_frame *frame = step->trial ? &step->frame : &unknown_frame;

		if (!rows.count || !is_same(&rows.items[rows.count - 1].frame, frame))
			*array_add(&rows) = (struct flow_row){ step->offset, *frame };
	}
	table_clear(&flow.dead_ends);
	array_free(&flow.steps);
	array_free(&flow.reached);
	array_free(&flow.pending);
	array_free(&flow.deferred);
	return rows;
}
