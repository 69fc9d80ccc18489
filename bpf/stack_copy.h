/* Sends an unfinished walk with the rest of its stack, for user space to finish. */
#pragma once

#include "bpf/stack_walk.h"

#define MAX_FOLLOWED_FRAMES 32
/* Up to here it is worth starting over, which gives user space every register. */
#define MAX_REWALKED_BYTES 16384
/* A signal's context lies below the saved vector registers, and records the stack it is on. */
#define MAX_CONTEXT_DEPTH 16384
#define CONTEXT_ALIGNMENT 16ULL

/* A thread's own data lies just above its stack. The result is far off if it runs on another. */
static __always_inline __u64 stack_top(struct task_struct *task, const struct cursor *cursor)
{
	return task->pid == task->tgid && cursor->first_sp >= cursor->registers[REGISTER_SP]
		       ? cursor->first_sp
		       : thread_pointer(task);
}

/* Pages below the top may never have been touched, so a hole is not the end. */
static __always_inline struct page_span own_stack(struct task_struct *task,
						  const struct cursor *cursor)
{
	__u64 sp = cursor->registers[REGISTER_SP], ignored;
	__u64 top = is_on_goroutine(&cursor->go, sp) ? cursor->go.stack_high - 1
						     : stack_top(task, cursor);
	struct page_span span = { page_of(sp - RED_ZONE_SIZE), 2 };

	if (top - sp < MAX_TOP_DISTANCE || is_on_goroutine(&cursor->go, sp))
		return span_up_to(sp, top, MAX_COPIED_PAGES);
	while (span.pages < MAX_GUESSED_PAGES &&
	       read_word(&ignored, span.start + span.pages * CODE_PAGE_SIZE))
		span.pages++;
	return span;
}

struct context_search {
	__u64 bottom, top;
	__u64 interrupted_sp;
};

static long look_for_context(__u32 step, struct context_search *search)
{
	__u64 context = (search->top & -CONTEXT_ALIGNMENT) - (step + 1) * CONTEXT_ALIGNMENT;
	__u64 stack[3];

	if (bpf_probe_read_user(stack, sizeof(stack), (void *)context + SIGNAL_STACK_AT) ||
	    stack[0] != search->bottom || stack[2] != search->top - search->bottom)
		return GO_ON;
	read_word(&search->interrupted_sp, context + SIGNAL_SP_AT);
	return STOP;
}

/* For a handler on a stack of its own: the stack of the code that it interrupted. */
static __always_inline struct page_span interrupted_stack(struct task_struct *task)
{
	struct context_search search = { task->sas_ss_sp, task->sas_ss_sp + task->sas_ss_size, 0 };

	bpf_loop(MAX_CONTEXT_DEPTH / CONTEXT_ALIGNMENT, look_for_context, &search, 0);
	return (struct page_span){ page_of(search.interrupted_sp - RED_ZONE_SIZE),
				   search.interrupted_sp ? OTHER_STACK_PAGES : 0 };
}

/* Go calls the vDSO on the system stack, and only frame pointers lead back from there. */
static __always_inline struct page_span other_stack(const struct cursor *cursor,
						    struct page_span own)
{
	__u64 frame = cursor->registers[REGISTER_FP], next;

	for (int i = 0; i < MAX_FOLLOWED_FRAMES && read_word(&next, frame); i++) {
		if (frame - own.start >= own.pages * CODE_PAGE_SIZE)
			return (struct page_span){ page_of(frame), !next || next - frame - 1 < 65536
									   ? OTHER_STACK_PAGES
									   : 0 };
		frame = next;
	}
	return (struct page_span){};
}

struct copy_plan {
	struct page_span own, other, go;
};

__weak __noinline int stack_plan_copy(struct cursor *cursor, struct copy_plan *plan)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!settings.takes_stacks || !cursor || !plan)
		return 0;
	plan->own = own_stack(task, cursor);
	plan->go = go_other_span(cursor);
	if (cursor->registers[REGISTER_SP] - task->sas_ss_sp < task->sas_ss_size)
		plan->other = interrupted_stack(task);
	else
		plan->other = other_stack(cursor, plan->own);
	if (!plan->other.pages && !cursor->go.thread)
		plan->other = span_at_top(plan->own, stack_top(task, cursor));
	if (plan->other.start - plan->go.start < plan->go.pages * CODE_PAGE_SIZE)
		plan->other.pages = 0;
	return 0;
}

static __always_inline __u64 gap_between(struct page_span first, struct page_span second)
{
	return second.start - first.start - first.pages * CODE_PAGE_SIZE;
}

static __always_inline __u64 planned_page(const struct copy_plan *plan, __u64 index)
{
	return plan->own.start + index * CODE_PAGE_SIZE +
	       step_if_reached(plan->own.pages, index, gap_between(plan->own, plan->other)) +
	       step_if_reached(plan->own.pages + plan->other.pages, index,
			       gap_between(plan->other, plan->go));
}

static __always_inline __u64 event_size(const struct stack_event *event)
{
	__u64 frames = event->kernel_frames + event->user_frames;

	barrier_var(frames);
	if (frames > MAX_KERNEL_FRAMES + MAX_USER_FRAMES)
		frames = 0;
	return sizeof(*event) + frames * WORD_SIZE;
}

/* Returns false if the ring has no room. */
__weak __noinline int stack_send_with_copy(struct stack_buffer *buffer)
{
	if (!settings.takes_stacks || !buffer)
		return false;

	__u64 size = event_size(&buffer->event);
	struct copy_plan plan = {};
	struct bpf_dynptr reserved;

	stack_find_go_thread(&buffer->cursor, 0);
	stack_plan_copy(&buffer->cursor, &plan);

	__u64 page_count = plan.own.pages + plan.other.pages + plan.go.pages;
	__u64 at = size + sizeof(struct stack_copy);

	buffer->event.header.size = at + page_count * sizeof(struct copied_page);
	if (bpf_ringbuf_reserve_dynptr(&ring, buffer->event.header.size, 0, &reserved)) {
		bpf_ringbuf_discard_dynptr(&reserved, BPF_RB_FORCE_WAKEUP);
		return false;
	}
	bpf_dynptr_write(&reserved, 0, &buffer->event, size, 0);
	bpf_dynptr_write(&reserved, size, &buffer->cursor, sizeof(buffer->cursor), 0);
	bpf_dynptr_write(&reserved, size + sizeof(buffer->cursor), &page_count, sizeof(page_count),
			 0);
	for (__u64 i = 0; i < MAX_COPIED_PAGES + OTHER_STACK_PAGES + MAX_GUESSED_PAGES; i++) {
		struct copied_page *page =
			bpf_dynptr_data(&reserved, at + i * sizeof(*page), sizeof(*page));

		if (!page)
			break;

		__u64 address = planned_page(&plan, i);
		long error = -bpf_probe_read_user(page->bytes, sizeof(page->bytes),
						  (const void *)address);

		page->address = step_if_reached(error, 0, address);
	}
	/* The sooner the rules are paged in, the fewer copies follow. */
	bpf_ringbuf_submit_dynptr(&reserved, ring_wakeup(0, settings.unwind_mode == UNWIND_AUTO));
	return true;
}

/* Sends the buffer's event, after a walk or with no user frames. Returns false if it is lost. */
static __always_inline bool send_stack(struct stack_buffer *buffer, struct task_struct *task,
				       void *context, enum script_caller caller)
{
	struct stack_event *event = &buffer->event;

	if (event->script_hash)
		send_script(context, caller);
	if (event->end == WALK_COPIED) {
		if (!buffer->cursor.switches &&
		    buffer->cursor.registers[REGISTER_SP] - user_registers(task)->sp <
			    MAX_REWALKED_BYTES)
			start_walk(buffer, task);
		if (stack_send_with_copy(buffer))
			return true;

		start_walk(buffer, task);
		keep_only_leaf(buffer, WALK_NO_ROOM_FOR_COPY);
	}
	return ring_send(&event->header, event_size(event));
}
