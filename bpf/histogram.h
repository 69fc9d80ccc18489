/*
 * Latency histograms, summed in the kernel. A histogram is a few small cells, so memory follows
 * the latencies that occur. CPUs share a bounded number of shards and add atomically; a flush
 * swaps each counter with zero, so no update falls between a read and a reset.
 *
 * A hash lookup is a seventh of what a traced call costs. So each cell has a choice of two slots
 * in a small array, and goes to the hash map only if others came first for both.
 *
 * A cell that nothing uses goes, so the maps recover from any burst. Since a probe may be about to
 * add to it, a flush first only retires it, and a later one removes it if it is still retired.
 */
#pragma once

#include "bpf/identity.h"

struct stored_cell {
	struct cell cell;
	__u64 flushed_in_round;
	__u64 retired_ns; /* 0 while it is in use */
};

#define BEING_REMOVED (~0ULL)
#define NO_CELL_FOR_NOW (~0U)

/* The keys that fit one word. */
union quick_key {
	struct {
		__u64 target : TAG_BITS;
		__u64 number : 15;
		__u64 error : 12;
		__u64 band : 5;
		__u64 flags : 8;
	};
	__u64 word;
};

struct quick_cell {
	__u64 owner; /* a quick key, or 0 */
	struct stored_cell stored;
	__u64 sent_ns;
};

struct hashed_cell {
	struct stored_cell stored;
	struct thread_identity thread;
	__u64 named_as; /* see name_hash() */
	__u64 named_ns;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct quick_cell);
} histogram_quick __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct cell_key);
	__type(value, struct hashed_cell);
} histogram_cells __weak SEC(".maps");

static const struct hashed_cell empty_cell;

/* bucket_of() as a global function, or the verifier would follow its caller once for each bucket.
 */
__u32 histogram_bucket(__u64 value);

static __always_inline __u64 name_hash(struct task_struct *task)
{
	const __u64 *words =
		(const void *)(rare(split) == SPLIT_THREAD ? task : task->group_leader)->comm;
	__u64 copy[2];

	bpf_probe_read_kernel(copy, sizeof(copy), words);
	return (copy[0] * SALT_STEP + copy[1]) | 1;
}

static __always_inline bool take_slot(struct quick_cell *quick, __u64 word)
{
	return quick->owner == word ||
	       (!quick->owner && !__sync_val_compare_and_swap(&quick->owner, 0, word));
}

static __always_inline struct stored_cell *find_quick_cell(const struct cell_key *key)
{
	__u64 word = (union quick_key){
		{ key->target, key->number, key->error, key->band, key->flags }
	}.word;
	__u32 slot = key->shard << QUICK_CELL_BITS | word * SALT_STEP >> (64 - QUICK_CELL_BITS);
	struct quick_cell *quick =
		(__u32)key->number < 1 << 15 ? bpf_map_lookup_elem(&histogram_quick, &slot) : NULL;

	if (quick && !take_slot(quick, word)) {
		slot ^= 1;
		quick = bpf_map_lookup_elem(&histogram_quick, &slot);
		if (quick && !take_slot(quick, word))
			return NULL;
	}
	return quick ? &quick->stored : NULL;
}

/* Brings it back if it is retired. Returns false if it is too late for that. */
static __always_inline bool keep_in_use(struct stored_cell *stored)
{
	__u64 retired_ns = *(volatile __u64 *)&stored->retired_ns;

	return !retired_ns ||
	       (retired_ns != BEING_REMOVED &&
		__sync_val_compare_and_swap(&stored->retired_ns, retired_ns, 0) != BEING_REMOVED);
}

/* There can be one for each pair of containers, which would leave no room for anything else. */
static __always_inline bool is_of_neighbour(const struct cell_key *key)
{
	return !rare(split) && key->flags == (CELL_OF_RUNQ | CELL_NEIGHBOUR | CELL_TOTAL_ONLY);
}

/*
 * If there is none though the map has room, this sets the key's shard to NO_CELL_FOR_NOW. The
 * kernel has only a few entries ready for a probe that runs with interrupts off.
 */
static __always_inline struct hashed_cell *find_hashed_cell(struct cell_key *key)
{
	struct hashed_cell *hashed = bpf_map_lookup_elem(&histogram_cells, key);

	if (hashed && keep_in_use(&hashed->stored))
		return hashed;
	/* Its key is taken for a moment longer, and a cell in any other shard is as good. */
	if (hashed)
		key->shard ^= HISTOGRAM_SHARDS;

	int result = is_of_neighbour(key) && live.neighbour_cells >= settings.max_neighbour_cells
			     ? -ENOMEM
			     : bpf_map_update_elem(&histogram_cells, key, &empty_cell, BPF_NOEXIST);

	if (result == -ENOMEM || result == -EBUSY) {
		key->shard = NO_CELL_FOR_NOW;
		return NULL;
	}
	if (result == 0 && is_of_neighbour(key))
		__sync_fetch_and_add(&live.neighbour_cells, 1);
	hashed = bpf_map_lookup_elem(&histogram_cells, key);
	return hashed && keep_in_use(&hashed->stored) ? hashed : NULL;
}

/* Out of line, since a chain of calls has 512 bytes of stack in all. */
static __noinline __attribute__((unused)) void name_cell(struct hashed_cell *hashed,
							 struct task_struct *task, __u32 target)
{
	identify_even_exiting(&hashed->thread, task, target);
	hashed->named_as = name_hash(task);
	hashed->named_ns = bpf_ktime_get_ns();
}

static __always_inline struct stored_cell *find_cell(struct cell_key *key, struct task_struct *task)
{
	struct stored_cell *stored;

	if (rare(split) != SPLIT_THREAD)
		key->shard = bpf_get_smp_processor_id() % HISTOGRAM_SHARDS;
	if (rare(split))
		key->split_id = split_id_of(task);
	else if (settings.has_quick_cells && !(key->flags & CELL_TOTAL_ONLY) &&
		 (stored = find_quick_cell(key)))
		return stored;

	struct hashed_cell *hashed = find_hashed_cell(key);

	/* Names change at exec, and soon after a thread starts. */
	if (rare(split) && hashed && hashed->named_as != name_hash(task))
		name_cell(hashed, task, key->target);
	return hashed ? &hashed->stored : NULL;
}

static __always_inline void cell_add(struct cell *cell, __u32 bucket, __u64 value_ns)
{
	__u64 max_ns = cell->max_ns;

	/* A swap fails only if another CPU of the shard, or a flush, has just changed it. */
	for (int attempt = 0; attempt < 3 && value_ns > max_ns; attempt++) {
		__u64 found_ns = __sync_val_compare_and_swap(&cell->max_ns, max_ns, value_ns);

		max_ns = found_ns == max_ns ? value_ns : found_ns;
	}
	/* The count comes last, so that a flush which takes the time will come back for it. */
	__sync_fetch_and_add(&cell->total_ns, value_ns);
	__sync_fetch_and_add(&cell->counts[bucket % BAND_BUCKETS], 1);
}

static __noinline __attribute__((unused)) void add_without_cell(const struct cell_key *key,
								__u64 value_ns)
{
	struct value_event *event =
		!rare(split) && key->shard == NO_CELL_FOR_NOW && ring_has_spare_room()
			? bpf_ringbuf_reserve(&ring, sizeof(*event), 0)
			: NULL;

	if (!event) {
		count_loss(LOSS_MAP_FULL);
		return;
	}
	event->header = (struct event){ EVENT_VALUE, sizeof(*event), bpf_ktime_get_ns() };
	event->key = *key;
	event->value_ns = value_ns;
	bpf_ringbuf_submit(event, ring_wakeup(0, false));
}

static __always_inline void histogram_add(struct cell_key *key, struct task_struct *task,
					  __u64 value_ns)
{
	__u32 bucket = key->flags & CELL_TOTAL_ONLY ? 0 : histogram_bucket(value_ns);

	key->band = bucket / BAND_BUCKETS;

	struct stored_cell *stored = find_cell(key, task);

	if (stored)
		cell_add(&stored->cell, bucket, value_ns);
	else
		add_without_cell(key, value_ns);
}
