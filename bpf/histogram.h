/*
 * Latency histograms, summed in the kernel. A histogram is a few small cells, so memory follows
 * the latencies that occur. CPUs share a bounded number of shards and add atomically; a flush
 * swaps each counter with zero, so no update falls between a read and a reset.
 *
 * A hash lookup is a seventh of what a traced call costs. So the first cell to ask for a slot of
 * a small array gets it, and only the others go to the hash map.
 */
#pragma once

#include "bpf/ring.h"

struct stored_cell {
	struct cell cell;
	__u64 flushed_in_round;
};

struct quick_cell {
	__u64 owner; /* a key's word, or 0 */
	struct stored_cell stored;
};

struct sharded_key {
	union cell_key key;
	__u64 shard;
};

extern const volatile bool has_quick_cells;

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
	__type(key, struct sharded_key);
	__type(value, struct stored_cell);
} histogram_cells __weak SEC(".maps");

static const struct stored_cell empty_cell;

static __always_inline struct stored_cell *find_cell(union cell_key key)
{
	__u32 shard = bpf_get_smp_processor_id() % HISTOGRAM_SHARDS;
	__u32 slot = shard << QUICK_CELL_BITS |
		     key.word * 0x9e3779b97f4a7c15ULL >> (64 - QUICK_CELL_BITS);
	struct quick_cell *quick =
		has_quick_cells ? bpf_map_lookup_elem(&histogram_quick, &slot) : NULL;

	if (quick && (quick->owner == key.word ||
		      (!quick->owner && !__sync_val_compare_and_swap(&quick->owner, 0, key.word))))
		return &quick->stored;

	struct sharded_key sharded = { key, shard };
	struct stored_cell *stored = bpf_map_lookup_elem(&histogram_cells, &sharded);

	if (stored)
		return stored;
	bpf_map_update_elem(&histogram_cells, &sharded, &empty_cell, BPF_NOEXIST);
	return bpf_map_lookup_elem(&histogram_cells, &sharded);
}

static __always_inline void histogram_add(union cell_key key, __u64 value_ns)
{
	__u32 bucket = bucket_of(value_ns);

	key.band = bucket / BAND_BUCKETS;

	struct stored_cell *stored = find_cell(key);

	if (!stored) {
		count_loss(LOSS_MAP_FULL);
		return;
	}

	struct cell *cell = &stored->cell;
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
