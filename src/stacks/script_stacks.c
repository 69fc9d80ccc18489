#include "stacks/script_stacks.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/proc.h"
#include "isolation/script_work.h"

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

/* Returns whether it is whole, with all its names. */
static bool take_walked(struct script_stacks *stacks, struct process *process,
			const struct script_stack *stack)
{
	uint64_t time_ns = stack->header.time_ns, touched = 0;
	bool has_names = true;

	for (const struct script_frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++) {
		uint32_t number = 0;

		if (!(frame->flags & SCRIPT_UNREADABLE))
			number = script_names_find(&stacks->names, frame, time_ns);
		else if (frame->code != touched)
			touch(stacks, process, touched = frame->code);
		has_names &= number != 0;
		*array_add(&stacks->found.calls) = (struct script_call){
			number
				?: script_names_define(&stacks->names, process->interpreter.runtime,
						       "", "", 0, time_ns),
			frame->flags & SCRIPT_ENTRY
		};
	}
	stacks->found.end = stack->end;
	return has_names && stack->end != SCRIPT_BROKEN;
}

/* Returns the size of the answer, or a negative errno. */
static int ask_for_walk(struct script_stacks *stacks, const struct process *process,
			const struct stack_event *event, const void **answer)
{
	struct code_files *files = stacks->names.files;
	struct open_request open = { .kind = OPEN_MEMORY,
				     .file = ++files->last_number,
				     .tid = event->thread.tid };
	struct script_sleeper_request request = { { WORK_SCRIPT_SLEEPER, open.file, 0 },
						  process->interpreter.walked,
						  { .pid = event->thread.pid,
						    .tid = event->thread.tid,
						    .thread_pointer =
							    event->wait.thread_pointer } };

	return symbolizer_hand_over(files->symbolizer, &open, -1, &(struct file_stamp){})
		       ?: symbolizer_ask_at_length(files->symbolizer, &request.request,
						   sizeof(request), answer);
}

static void take_answered_frames(struct script_stacks *stacks, const struct process *process,
				 const char *next, const char *end, uint64_t time_ns)
{
	struct script_sleeper_frame frame;

	/* The answer is followed by a NUL. */
	while (end - next > (ssize_t)sizeof(frame) &&
	       stacks->found.calls.count < MAX_SCRIPT_FRAMES) {
		const char *name = next + sizeof(frame), *file = name + strlen(name) + 1;

		if (file >= end)
			break;
		memcpy(&frame, next, sizeof(frame));
		*array_add(&stacks->found.calls) =
			(struct script_call){ script_names_define(&stacks->names,
								  process->interpreter.runtime,
								  name, file, frame.line, time_ns),
					      frame.flags & SCRIPT_ENTRY };
		next = file + strlen(file) + 1;
	}
}

static void walk_sleeper(struct script_stacks *stacks, struct process *process,
			 const struct stack_event *event)
{
	struct script_sleeper_answer head;
	const void *answer = "";

	if (process->interpreter.has_harmful_memory)
		return;

	int size = ask_for_walk(stacks, process, event, &answer);

	process->interpreter.has_harmful_memory = size == -ETIMEDOUT || size == -EPIPE;
	/* The frames are those of this wait only if the thread has not run since. */
	if (size < (int)sizeof(head) ||
	    !proc_is_still_blocked(event->thread.tid, event->wait.switches))
		return;
	memcpy(&head, answer, sizeof(head));
	process->interpreter.walked.found = head.found;
	stacks->found.calls.count = 0;
	stacks->found.end = head.end;
	take_answered_frames(stacks, process, (const char *)answer + sizeof(head),
			     (const char *)answer + size, event->header.time_ns);
}

const struct script_calls *script_stacks_find(struct script_stacks *stacks, struct process *process,
					      const struct stack_event *event,
					      enum script_activity activity)
{
	struct script_stack *walked =
		table_find(&stacks->ahead, &event->thread.tid, sizeof(event->thread.tid));
	bool is_done = false;

	stacks->found.calls.count = 0;
	stacks->found.end = SCRIPT_BROKEN;
	if (walked && walked->hash == event->script_hash) {
		if (activity == SCRIPT_RUNS_COMPILED && walked->count)
			walked->frames[0].position = 0;
		is_done = walked->stamp == process->interpreter.walked.stamp &&
			  take_walked(stacks, process, walked);
		table_remove(&stacks->ahead, walked);
	}
	if (!is_done && activity != SCRIPT_DOES_NOT_RUN && event->header.type == EVENT_WAIT_STACK)
		walk_sleeper(stacks, process, event);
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
	script_names_release(&stacks->names);
}
