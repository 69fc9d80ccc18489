/*
 * What each language's walk is made of. The same code runs in the kernel, on the current thread,
 * and in the worker, on one that is asleep. All that it reads may be anything.
 */
#pragma once

#include "scripts/shared/walk_types.h"

/* A step returns one of these. Other functions return whether they succeeded, or a value. */
#define SCRIPT_GO_ON 0
#define SCRIPT_STOP 1

#ifdef __bpf__
/* Global, so that the verifier checks it only once. It then insists on the test for NULL.
 * Linux 6.1 allows calls 8 deep, and a loop takes two of those. */
#define SCRIPT_FUNCTION __weak __noinline __u64
#define script_bound(value) barrier_var(value)
#define SCRIPT_LOOP(step)                                              \
	static long step##_turn(__u32 turn, struct script_walk **walk) \
	{                                                              \
		return step(*walk, turn) ? SCRIPT_STOP : SCRIPT_GO_ON; \
	}
#define script_repeat(walk, count, step) \
	bpf_loop(count, step##_turn, &(struct script_walk *){ walk }, 0)
#else
#define SCRIPT_FUNCTION static inline __u64
#define script_bound(value) (void)(value)
#define SCRIPT_LOOP(step)
#define script_repeat(walk, count, step)                                               \
	for (__u32 step##_turn = 0; step##_turn < (count) && !step(walk, step##_turn); \
	     step##_turn++)
#endif

/* Whoever includes this defines these. */
static int script_copy(struct script_walk *walk, void *to, __u32 size, __u64 address);
/* Gets each frame's code. */
static void script_offer_code(struct script_walk *walk);
static int script_has_code(struct script_walk *walk, __u64 id);
/* The place for that key, which other keys share; or NULL. */
static struct script_memo *script_memo_for(struct script_walk *walk, __u64 key);

#define script_layout(walk, type) ((const struct type *)(walk)->process.layout)
#define script_state(walk, type) ((struct type *)(walk)->state)

/* The first page is never mapped, so such an address is a field of a null pointer. */
SHARED_INLINE void script_note_fault(struct script_walk *walk, __u64 address)
{
	if (!walk->fault && address >= CODE_PAGE_SIZE)
		walk->fault = address;
}

/* A number of up to 8 bytes; 0 if it cannot be read. */
SCRIPT_FUNCTION script_read(struct script_walk *walk, __u64 address, __u64 size)
{
	__u64 value = 0;

	if (walk && size <= sizeof(value) && !script_copy(walk, &value, size, address))
		script_note_fault(walk, address);
	return value;
}

SHARED_INLINE __u64 script_word(struct script_walk *walk, __u64 address)
{
	return script_read(walk, address, WORD_SIZE);
}

SHARED_INLINE __u64 script_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

SHARED_INLINE __u64 hash_text(const struct script_text *text, __u64 size)
{
	__u64 hash = size << 8 | text->width << 1 | text->is_cut;

	for (__u64 i = 0; i < SCRIPT_TEXT_SIZE / WORD_SIZE && i * WORD_SIZE < size; i++)
		hash = script_mix(hash, text->words[i]);
	return hash;
}

SHARED_INLINE void copy_text(struct script_walk *walk, __u64 part, __u64 address, __u64 whole_size)
{
	struct script_text *text = &walk->code.texts[part];
	struct script_text_source *source = &walk->sources[part];
	__u64 size = whole_size < SCRIPT_TEXT_SIZE ? whole_size : SCRIPT_TEXT_SIZE;
	__u64 start = part == SCRIPT_FILE ? address + whole_size - size : address;

	script_bound(size);
	if (size > SCRIPT_TEXT_SIZE)
		return;
	text->words[size / WORD_SIZE] = 0;
	text->size = size;
	text->is_cut = size < whole_size;
	if (size && !script_copy(walk, text->words, size, start)) {
		script_note_fault(walk, start);
		*source = (struct script_text_source){ .size = ~0ULL };
		return;
	}
	*source = (struct script_text_source){ address, whole_size, hash_text(text, size) };
}

/* Makes `size` bytes at `address` a part of this frame's code. Size 0 leaves that part empty. */
SCRIPT_FUNCTION script_take_text(struct script_walk *walk, __u64 part, __u64 address, __u64 size,
				 __u64 width)
{
	script_bound(part);
	if (!walk || part >= SCRIPT_PART_COUNT)
		return 0;
	/* Frames often share their file, and nothing is freed during a walk. */
	if (walk->sources[part].address != address || walk->sources[part].size != size) {
		walk->code.texts[part].width = width;
		copy_text(walk, part, address, size);
	}
	return 0;
}

SHARED_INLINE void script_take_no_text(struct script_walk *walk, enum script_part part)
{
	script_take_text(walk, part, 0, 0, 0);
}

SHARED_INLINE __u64 script_end(struct script_walk *walk, enum script_end end)
{
	walk->stack.end = end;
	return SCRIPT_STOP;
}

SHARED_INLINE __u64 memo_check(const struct script_memo *memo, __u64 key)
{
	return script_mix(script_mix(key, memo->value), (__u64)memo->flags << 32 | memo->position);
}

/* Keeps `walk->memo`, until another key needs its place. */
SHARED_INLINE void script_remember(struct script_walk *walk, __u64 key)
{
	struct script_memo *kept = script_memo_for(walk, key);

	walk->memo.check = memo_check(&walk->memo, key);
	if (kept)
		*kept = walk->memo;
}

/* Fills `walk->memo`. */
SHARED_INLINE _Bool script_recall(struct script_walk *walk, __u64 key)
{
	const struct script_memo *kept = script_memo_for(walk, key);

	if (!kept)
		return 0;
	walk->memo = *kept;
	return walk->memo.check == memo_check(&walk->memo, key);
}

/* With SCRIPT_ON_STACK, the frame is the one at `walk->at`. */
SCRIPT_FUNCTION script_push_frame(struct script_walk *walk, __u64 code, __u32 position, __u32 flags)
{
	if (!walk)
		return SCRIPT_STOP;

	__u64 index = walk->stack.count;
	__u64 place = flags & SCRIPT_ON_STACK ? walk->at.ip - walk->at.is_after_call : 0;

	script_bound(index);
	if (index >= MAX_SCRIPT_FRAMES)
		return script_end(walk, SCRIPT_TOO_DEEP);
	walk->stack.frames[index] = (struct script_frame){ code, place, position, flags,
							   script_frame_key(walk->at.fp) };
	walk->stack.count++;
	walk->stack.hash = script_mix(script_mix(walk->stack.hash, code), place << 16 ^ position);
	if (walk->memo_key && !(flags & SCRIPT_UNREADABLE)) {
		walk->memo = (struct script_memo){ 0, code, position, flags };
		script_remember(walk, walk->memo_key);
	}
	walk->memo_key =
		walk->memo_key && !(flags & SCRIPT_ON_STACK) ? script_mix(walk->memo_key, 1) : 0;
	return SCRIPT_GO_ON;
}

/* Adds a frame for the code whose parts have just been taken. */
SCRIPT_FUNCTION script_add_frame(struct script_walk *walk, __u32 position, __u32 flags)
{
	if (!walk)
		return SCRIPT_STOP;

	struct script_code *code = &walk->code;
	__u64 id = walk->process.salt + walk->query.target;

	for (int part = 0; part < SCRIPT_PART_COUNT; part++)
		id = script_mix(id, walk->sources[part].hash);
	id = script_mix(script_mix(id, (__u64)code->form << 32 | code->first_line), code->language);
	/* The hash has only the start of a long table. */
	if (walk->table_size > SCRIPT_TEXT_SIZE)
		id = script_mix(script_mix(id, walk->table_address), walk->table_size);
	if (walk->fault) {
		id = walk->last_fault = walk->fault;
		flags |= SCRIPT_UNREADABLE;
	} else if (id != code->id) {
		code->id = id;
		script_offer_code(walk);
	}
	return script_push_frame(walk, id, position, flags);
}

/* For a language that only learns from the next frame that this one was an entry. */
SHARED_INLINE void script_mark_entry(struct script_walk *walk)
{
	__u64 index = walk->stack.count - 1ULL;

	script_bound(index);
	if (index < MAX_SCRIPT_FRAMES)
		walk->stack.frames[index].flags |= SCRIPT_ENTRY;
}

/* Fills in the table of lines, for a code that is to be sent. Returns the code's size. */
SHARED_INLINE __u64 script_finish_code(struct script_walk *walk)
{
	__u64 size = walk->table_size < SCRIPT_TABLE_SIZE ? walk->table_size : SCRIPT_TABLE_SIZE;

	script_bound(size);
	if (size > SCRIPT_TABLE_SIZE ||
	    (size && !script_copy(walk, walk->code.table, size, walk->table_address)))
		size = 0;
	walk->code.table_size = size;
	return sizeof(walk->code) - SCRIPT_TABLE_SIZE + ((size + 7) & ~7ULL);
}

/* What the thread keeps in the slot that a search has found; else 0. */
SHARED_INLINE __u64 script_read_thread_slot(struct script_walk *walk)
{
	__s64 slot = walk->process.found.thread_slot;

	return slot ? script_word(walk, walk->query.thread_pointer + slot - 1) : 0;
}

SHARED_INLINE void script_note_thread_slot(struct script_walk *walk, __u64 address)
{
	walk->process.found.thread_slot = address - walk->query.thread_pointer + 1;
}
