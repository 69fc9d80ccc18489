/*
 * Walks a live user stack with the rules that user space has paged in. It stops at the first
 * frame whose mapping or page is missing; stack_copy.h takes over from there.
 */
#pragma once

#include "bpf/scope.h"
#include "bpf/stack_go.h"
#include "bpf/stack_scripts.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, struct process_key);
	__type(value, struct process_code);
} stack_processes __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, struct page_key);
	__type(value, struct unwind_page);
} stack_pages __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, struct page_key);
	__type(value, struct unwind_row);
} stack_addresses __weak SEC(".maps");

/* In a map, where the verifier does not track values: the loop is then checked only once. */
struct stack_buffer {
	struct cursor cursor;
	struct stack_event event;
	__u64 addresses[MAX_KERNEL_FRAMES + MAX_USER_FRAMES];
	__u32 script_caller;
	__u16 crossed_bridges;
	__u8 walks_scripts, has_asked_walker;
};

struct walk {
	struct stack_buffer *buffer;
	const struct process_code *code;
};

#define GO_ON 0
#define STOP 1

/* `step` if `start <= wanted`, else 0. A branch would double the verifier's work each time. */
static __always_inline __u64 step_if_reached(__u64 start, __u64 wanted, __u64 step)
{
	__u64 is_reached = (start - wanted - 1) >> 63;

	barrier_var(is_reached);
	return is_reached * step;
}

/*
 * The index of the last of `count` sorted entries that starts at or before `wanted`. `half` is a
 * power of two. The barrier keeps clang from adding with OR, which loses the verifier's bounds.
 */
#define search_starts(entries, count, half, wanted)                                        \
	({                                                                                 \
		__u64 low = step_if_reached((entries)[(count) - (half)].start, wanted,     \
					    (count) - (half));                             \
		_Pragma("unroll") for (__u64 step = (half) / 2; step; step /= 2)           \
		{                                                                          \
			barrier_var(low);                                                  \
			low += step_if_reached((entries)[low + step].start, wanted, step); \
		}                                                                          \
		low;                                                                       \
	})

__weak __noinline __u32 stack_search_ranges(const struct process_code *code, __u64 place)
{
	return settings.takes_stacks && code
		       ? search_starts(code->ranges, PROCESS_RANGES, 32, place)
		       : 0;
}

__weak __noinline __u32 stack_search_rows(const struct unwind_page *page, __u64 offset)
{
	return settings.takes_stacks && page ? search_starts(page->rows, PAGE_ROWS, 256, offset)
					     : 0;
}

static __always_inline struct unwind_row
find_row(struct stack_buffer *buffer, const struct process_code *code, __u64 place, __u64 *hash)
{
	const struct unwind_row ask = { .kind = ROW_ASK },
				by_frame_pointer = { .kind = ROW_FRAME_POINTER };

	if (settings.unwind_mode == UNWIND_FRAME_POINTER)
		return by_frame_pointer;

	__u64 index = stack_search_ranges(code, place);

	barrier_var(index);
	if (!code || index >= PROCESS_RANGES)
		return ask;

	const struct code_range *range = &code->ranges[index];
	__u64 file = range->file, bias = range->bias, offset = place - bias;

	if (place < range->start || place >= range->end)
		return ask;
	*hash = hash_range(*hash, file, bias);
	if (!file && (!bias || range->jit_row.kind != ROW_ASK))
		return bias ? range->jit_row : by_frame_pointer;

	struct page_key key = { file, offset / CODE_PAGE_SIZE };

	if (!file) {
		key = place_key(&buffer->event.process, place);

		const struct unwind_row *row = bpf_map_lookup_elem(&stack_addresses, &key);

		return row ? *row : ask;
	}

	const struct unwind_page *page = bpf_map_lookup_elem(&stack_pages, &key);

	index = stack_search_rows(page, offset % CODE_PAGE_SIZE);
	barrier_var(index);
	if (!page || index >= PAGE_ROWS)
		return ask;

	struct unwind_row row = page->rows[index];

	barrier();
	if (page->key.file != key.file || page->key.page != key.page)
		return ask;
	if (row.kind == ROW_STUBS)
		return place % STUB_SIZE < STUB_PLAIN_BYTES
			       ? (struct unwind_row){ 0, ROW_FROM_SP, 1, 0, -1 }
			       : ask;
	return row;
}

static __always_inline long end_walk(struct stack_buffer *buffer, enum walk_end end)
{
	buffer->event.end = end;
	return STOP;
}

static __always_inline long step_over_signal(struct stack_buffer *buffer, struct unwind_row row)
{
	__u64 *registers = buffer->cursor.registers;
	__u64 context = registers[REGISTER_SP] + (__u64)row.base * WORD_SIZE;

	buffer->cursor.is_after_call = false;
	buffer->cursor.known = FOLLOWED_REGISTERS;
	if (!UNWIND_X86)
		buffer->cursor.known |= 1ULL << REGISTER_RETURN;
	if ((!UNWIND_X86 && !read_word(&registers[REGISTER_RETURN], context + SIGNAL_RETURN_AT)) ||
	    !read_word(&registers[REGISTER_FP], context + SIGNAL_FP_AT) ||
	    !read_word(&registers[REGISTER_SP], context + SIGNAL_SP_AT) ||
	    !read_word(&registers[REGISTER_IP], context + SIGNAL_IP_AT))
		return end_walk(buffer, WALK_UNREADABLE);
	return GO_ON;
}

static __always_inline long step_over_call(struct stack_buffer *buffer, struct unwind_row row)
{
	struct cursor *cursor = &buffer->cursor;
	__u64 *registers = cursor->registers, return_address = registers[REGISTER_RETURN];
	enum row_kind kind = row.kind;
	bool by_frame_pointer = kind == ROW_FRAME_POINTER || kind == ROW_OTHER_STACK;

	if (by_frame_pointer)
		row = frame_pointer_row(cursor->next_code);
	/* A call overwrites the link register. */
	if (!UNWIND_X86 && !row.saved_return && cursor->is_after_call)
		return end_walk(buffer, WALK_NO_RULE);

	__u64 base = (row.kind == ROW_FROM_SP ? registers[REGISTER_SP] : registers[REGISTER_FP]) +
		     (__u64)row.base * WORD_SIZE;

	if (kind != ROW_OTHER_STACK && base < registers[REGISTER_SP] + cursor->is_after_call)
		return end_walk(buffer, WALK_NO_RULE);
	if ((row.saved_return &&
	     !read_word(&return_address, base + (__s64)row.saved_return * WORD_SIZE)) ||
	    (row.saved_fp &&
	     !read_word(&registers[REGISTER_FP], base + (__s64)row.saved_fp * WORD_SIZE)))
		return end_walk(buffer, WALK_UNREADABLE);
	if (!return_address)
		return end_walk(buffer, by_frame_pointer ? WALK_NO_RULE : WALK_WHOLE);
	registers[REGISTER_SP] = base;
	registers[REGISTER_IP] = without_signature(return_address);
	cursor->is_after_call = true;
	cursor->known = FOLLOWED_REGISTERS;
	if (!UNWIND_X86 && by_frame_pointer)
		cursor->known &= ~(1ULL << REGISTER_SP);
	return GO_ON;
}

static __always_inline long step_over_go_switch(struct stack_buffer *buffer, struct unwind_row row)
{
	switch (step_in_go(&buffer->cursor, row)) {
	case STEP_TAKEN:
		return GO_ON;
	case STEP_WAS_FIRST_FRAME:
		return end_walk(buffer, WALK_WHOLE);
	case STEP_UNREADABLE:
		return end_walk(buffer, WALK_UNREADABLE);
	default:
		return end_walk(buffer, WALK_NO_RULE);
	}
}

__weak __noinline int stack_walk_frame(struct stack_buffer *buffer, const struct process_code *code)
{
	if (!settings.takes_stacks || !buffer)
		return STOP;
	struct cursor *cursor = &buffer->cursor;
	__u64 place = cursor_place(cursor), hash = buffer->event.ranges_hash;
	struct unwind_row row = find_row(buffer, code, place, &hash);
	__u64 index = buffer->event.kernel_frames + buffer->event.user_frames;

	if (row.kind == ROW_ASK)
		return end_walk(buffer, WALK_COPIED);
	if (row.kind == ROW_FRAME_POINTER && buffer->walks_scripts && !buffer->has_asked_walker)
		return end_walk(buffer, WALK_PAUSED);
	barrier_var(index);
	if (index >= MAX_KERNEL_FRAMES + MAX_USER_FRAMES)
		return STOP;
	/* Nothing called the trampoline: a handler returns to its first byte. */
	buffer->addresses[index] = row.kind == ROW_SIGNAL ? cursor->registers[REGISTER_IP] : place;
	buffer->event.user_frames++;
	buffer->event.ranges_hash = hash;

	if (row.kind == ROW_FRAME_POINTER && buffer->walks_scripts) {
		const struct script_bridge *bridge =
			find_bridge(buffer->script_caller, buffer->crossed_bridges, cursor);

		buffer->addresses[index] |= bridge ? PLACE_MARKS : PLACE_HAS_NO_RULES;
		if (bridge) {
			buffer->crossed_bridges++;
			cursor_cross_bridge(cursor, bridge);
			return bridge->exit_ip ? GO_ON : end_walk(buffer, WALK_NO_RULE);
		}
	}
	if (is_go_row(row))
		return step_over_go_switch(buffer, row);
	if (!UNWIND_X86 && !cursor_knows(cursor, REGISTER_SP) &&
	    (row.kind == ROW_FROM_SP || row.kind == ROW_SIGNAL))
		row = row_without_sp(row);
	if (row.kind == ROW_FIRST_FRAME)
		return end_walk(buffer, WALK_WHOLE);
	if (row.kind == ROW_NO_RULE)
		return end_walk(buffer, cursor_is_at_entry(cursor) ? WALK_WHOLE : WALK_NO_RULE);
	if ((row.kind == ROW_SIGNAL || row.kind == ROW_OTHER_STACK) &&
	    ++cursor->switches > MAX_STACK_SWITCHES)
		return end_walk(buffer, WALK_NO_RULE);

	long result = row.kind == ROW_SIGNAL ? step_over_signal(buffer, row)
					     : step_over_call(buffer, row);

	cursor->next_code = 0;
	return result;
}

static long walk_frame(__u32 depth, struct walk *walk)
{
	return stack_walk_frame(walk->buffer, walk->code) == GO_ON ? GO_ON : STOP;
}

static __always_inline struct process_key process_key_of(struct task_struct *task)
{
	return (struct process_key){ task->group_leader->start_time, task->self_exec_id,
				     task->tgid };
}

/* Starts an event whose stack is empty, and whole. */
static __always_inline void begin_stack(struct stack_buffer *buffer, enum event_type type,
					struct task_struct *task, __u32 target)
{
	buffer->event =
		(struct stack_event){ .header = { .type = type, .time_ns = bpf_ktime_get_ns() },
				      .end = WALK_WHOLE };
	identify_even_exiting(&buffer->event.thread, task, target);
}

static __always_inline void add_kernel_stack(struct stack_buffer *buffer, void *context)
{
	long size = bpf_get_stack(context, buffer->addresses, MAX_KERNEL_FRAMES * WORD_SIZE, 0);

	if (size > 0)
		buffer->event.kernel_frames = (__u64)size / WORD_SIZE;
}

static __always_inline void start_walk(struct stack_buffer *buffer, struct task_struct *task)
{
	struct cursor *cursor = &buffer->cursor;

	read_registers(task, cursor->registers);
	cursor->known = (1ULL << REGISTER_COUNT) - 1;
	cursor->first_sp = task->mm->start_stack;
	cursor->thread_pointer = thread_pointer(task);
	cursor->go = (struct go_thread){};
	cursor->has_sought_go = false;
	cursor->has_other_goroutine = false;
	cursor->switches = 0;
	cursor->is_after_call = false;
	bpf_probe_read_user(&cursor->next_code, sizeof(cursor->next_code),
			    (const void *)cursor->registers[REGISTER_IP]);
	buffer->event.user_frames = 0;
	buffer->event.ranges_hash = 0;
}

/* Just after start_walk(). */
static __always_inline void keep_only_leaf(struct stack_buffer *buffer, enum walk_end end)
{
	__u64 index = buffer->event.kernel_frames;

	barrier_var(index);
	if (index <= MAX_KERNEL_FRAMES)
		buffer->addresses[index] = buffer->cursor.registers[REGISTER_IP];
	buffer->event.user_frames = 1;
	buffer->event.end = end;
}

/* During exec the registers are the old program's, while the memory may be the new one's. */
static __always_inline bool has_user_registers(struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_IO_WORKER | PF_KTHREAD)) &&
	       !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Once an exiting thread has woken whoever joins it, its stack may be unmapped or used again. */
static __always_inline bool has_user_stack(struct task_struct *task)
{
	return has_user_registers(task) && !(task->flags & PF_EXITING);
}

/* Adds the current task's frames after the kernel's, and sets the event's `end`. */
static __always_inline void walk_user_stack(struct stack_buffer *buffer, struct task_struct *task,
					    void *context, enum script_caller caller)
{
	struct stack_event *event = &buffer->event;
	struct walk walk = { .buffer = buffer };

	event->process = process_key_of(task);
	start_walk(buffer, task);
	if (runs_32_bit_code(task)) {
		keep_only_leaf(buffer, WALK_32_BIT);
		return;
	}
	if (settings.unwind_mode == UNWIND_AUTO)
		walk.code = bpf_map_lookup_elem(&stack_processes, &event->process);
	buffer->script_caller = caller;
	buffer->crossed_bridges = buffer->has_asked_walker = 0;
	buffer->walks_scripts = live.walks_scripts;
	event->end = WALK_TOO_DEEP;
	bpf_loop(MAX_USER_FRAMES, walk_frame, &walk, 0);
	if (!buffer->walks_scripts)
		return;
	event->script_hash = walk_script(context, caller, event, &buffer->cursor);
	if (event->end != WALK_PAUSED)
		return;
	buffer->has_asked_walker = true;
	event->end = WALK_TOO_DEEP;
	bpf_loop(MAX_USER_FRAMES - event->user_frames, walk_frame, &walk, 0);
}
