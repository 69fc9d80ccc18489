#include "stacks/script_stacks.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/proc.h"
#include "stacks/script_question.h"

/* If a stack's own event has not followed by then, it was lost. */
#define AHEAD_LIFE_NS NS_PER_SECOND

void script_stacks_take(struct script_stacks *stacks, const struct event *event)
{
	if (event->type == EVENT_SCRIPT_CODE) {
		script_names_add_code(&stacks->names, (const void *)event);
		return;
	}

	const struct script_stack *stack = (const void *)event;
	struct script_stack *earlier = table_find(&stacks->ahead, &stack->tid, sizeof(stack->tid));

	if (earlier)
		table_remove(&stacks->ahead, earlier);
	memcpy(table_add(&stacks->ahead, &stack->tid, sizeof(stack->tid), event->size), event,
	       event->size);
}

/* Reading a page from outside also makes it present, so that the next walk can. */
static void touch(struct script_stacks *stacks, struct process *process, uint64_t address)
{
	struct fingerprint_request request = {
		OPEN_FINGERPRINTS, process->tid, 1, { address - 1 }
	};

	if (!process->interpreter.has_harmful_memory)
		process->interpreter.has_harmful_memory =
			symbolizer_fingerprint(stacks->names.files->symbolizer, &request,
					       &(struct fingerprint_reply){}) < 0;
}

static void add_call(struct script_stacks *stacks, const struct script_frame *frame,
		     const struct script_look *look)
{
	*array_add(&stacks->found.calls) =
		(struct script_call){ look, frame->flags, frame->frame_key, frame->place };
}

static void take_bridges(struct script_calls *found, const void *bridges, size_t count)
{
	found->bridges.count = 0;
	if (count && count <= MAX_SCRIPT_BRIDGES)
		memcpy(array_extend(&found->bridges, count), bridges,
		       count * sizeof(struct script_bridge));
}

/* Returns whether it is whole, with all its names. */
static bool take_walked(struct script_stacks *stacks, struct process *process,
			const struct script_stack *stack)
{
	uint64_t time_ns = stack->header.time_ns, touched = 0;
	bool has_names = true;

	for (const struct script_frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++) {
		const struct script_look *look = NULL;

		if (frame->code && !(frame->flags & SCRIPT_UNREADABLE))
			look = script_names_find(&stacks->names, process, frame, time_ns);
		else if (frame->code && frame->code != touched)
			touch(stacks, process, touched = frame->code);
		if (frame->code && !look) {
			has_names = false;
			look = script_names_define(
				&stacks->names, process->interpreter.runtime,
				&(struct script_function){ .name = "", .file = "" }, 0, time_ns);
		}
		add_call(stacks, frame, look);
	}
	take_bridges(&stacks->found, stack->frames + stack->count, stack->bridge_count);
	stacks->found.end = stack->end;
	return has_names && stack->end != SCRIPT_BROKEN;
}

static void take_answered_frames(struct script_stacks *stacks, const struct process *process,
				 const char *next, const char *end, uint64_t time_ns)
{
	struct script_function function;
	struct script_frame frame;

	while (stacks->found.calls.count < MAX_SCRIPT_FRAMES &&
	       (next = script_question_take_function(next, end, &frame, &function)))
		add_call(stacks, &frame,
			 frame.code
				 ? script_names_define(&stacks->names, process->interpreter.runtime,
						       &function, frame.position, time_ns)
				 : NULL);
}

static void walk_sleeper(struct script_stacks *stacks, struct process *process,
			 const struct stack_event *event, const struct cursor *start)
{
	struct script_sleeper_request request = {
		{ .kind = WORK_SCRIPT_SLEEPER },
		process->interpreter.walked,
		{ .pid = event->thread.pid,
		  .tid = event->thread.tid,
		  .has_more_frames = start != NULL,
		  .start = start ? cursor_for_script(start) : (struct script_cursor){},
		  .thread_pointer = event->wait.thread_pointer }
	};
	struct sleeper_result head;
	const void *answer = "";
	int size = script_question_ask(stacks->names.files, process, event->thread.tid,
				       &request.request, sizeof(request), &answer);

	/* The frames are those of this wait only if the thread has not run since. */
	if (size < (int)sizeof(head) ||
	    !proc_is_still_blocked(event->thread.tid, event->wait.switches))
		return;
	memcpy(&head, answer, sizeof(head));
	process->interpreter.walked.found = head.found;
	stacks->found.calls.count = 0;
	stacks->found.end = head.end;
	take_bridges(&stacks->found, head.bridges, head.bridge_count);
	take_answered_frames(stacks, process, (const char *)answer + sizeof(head),
			     (const char *)answer + size, event->header.time_ns);
}

const struct script_calls *script_stacks_find(struct script_stacks *stacks, struct process *process,
					      const struct stack_event *event,
					      enum script_activity activity,
					      const struct cursor *start)
{
	struct script_stack *walked =
		table_find(&stacks->ahead, &event->thread.tid, sizeof(event->thread.tid));
	bool is_done = false;

	stacks->found.calls.count = stacks->found.bridges.count = 0;
	stacks->found.end = SCRIPT_BROKEN;
	if (walked && walked->hash == event->script_hash) {
		if (activity == SCRIPT_RUNS_COMPILED && walked->count)
			walked->frames[0].position = 0;
		is_done = walked->stamp == process->interpreter.walked.stamp &&
			  take_walked(stacks, process, walked);
		table_remove(&stacks->ahead, walked);
	}
	if (!is_done && activity != SCRIPT_DOES_NOT_RUN && event->header.type == EVENT_WAIT_STACK &&
	    (start || !process->interpreter.runtime->shares_stack))
		walk_sleeper(stacks, process, event, start);
	return &stacks->found;
}

void script_stacks_sweep(struct script_stacks *stacks, uint64_t time_ns)
{
	table_for_each(struct script_stack, stack, &stacks->ahead)
		if (stack->header.time_ns + AHEAD_LIFE_NS < time_ns)
			table_remove(&stacks->ahead, stack);
	script_names_sweep(&stacks->names, time_ns);
}

void script_stacks_release(struct script_stacks *stacks)
{
	table_clear(&stacks->ahead);
	array_free(&stacks->found.calls);
	array_free(&stacks->found.bridges);
	script_names_release(&stacks->names);
}
