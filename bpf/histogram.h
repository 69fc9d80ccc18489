/*
 * Latency histograms, summed in the kernel. A histogram is a few small cells, so memory follows
 * the latencies that occur. CPUs share a bounded number of shards and add atomically; a flush
 * swaps each counter with zero, so no update falls between a read and a reset.
 */
#pragma once

#include "bpf/ring.h"

#define HISTOGRAM_SHARDS 8

struct stored_cell {
	struct cell cell;
	__u64 flushed_in_round;
};

static const struct stored_cell empty_cell;

static __always_inline void histogram_add(void *cells, struct cell_key *key, __u64 value_ns)
{
	__u32 bucket = bucket_of(value_ns);

	key->band = bucket / BAND_BUCKETS;
	key->shard = bpf_get_smp_processor_id() % HISTOGRAM_SHARDS;

	struct cell *cell = bpf_map_lookup_elem(cells, key);

	if (!cell) {
		bpf_map_update_elem(cells, key, &empty_cell, BPF_NOEXIST);
		cell = bpf_map_lookup_elem(cells, key);
		if (!cell) {
			count_loss(LOSS_MAP_FULL);
			return;
		}
	}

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

static __always_inline bool cell_is_empty(const struct cell *cell)
{
	__u64 any = 0;

	for (int i = 0; i < BAND_BUCKETS; i++)
		any |= cell->counts[i];
	return !any;
}

static __always_inline void cell_move(struct cell *to, struct cell *from)
{
	for (int i = 0; i < BAND_BUCKETS; i++)
		to->counts[i] = __sync_lock_test_and_set(&from->counts[i], 0);
	to->total_ns = __sync_lock_test_and_set(&from->total_ns, 0);
	to->max_ns = __sync_lock_test_and_set(&from->max_ns, 0);
}
