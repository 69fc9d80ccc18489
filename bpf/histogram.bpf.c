/* Sends what the cells of histogram.h have gained through the ring. */
#include "bpf/histogram.h"

/* Keeps one run of the program short. */
#define FLUSH_BATCH 4096
/* Far longer than a probe takes from finding a cell to adding to it, even if it is preempted. */
#define RETIREMENT_NS 500000000
/* No probe looks for a quick cell with this flag, so it hides one that is retired. */
#define QUICK_RETIRED CELL_TOTAL_ONLY

/* Not on the stack, where some verifiers follow the loops through each of its values. */
__u32 sent_in_batch = 0;

struct flush {
	__u64 now_ns;
	__u32 unfinished;
};

__noinline __u32 histogram_bucket(__u64 value)
{
	return bucket_of(value);
}

static __always_inline bool cell_is_empty(const struct cell *cell)
{
	__u64 any = cell->total_ns;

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

static __always_inline bool may_go(const struct stored_cell *stored, __u64 retired_ns,
				   const struct flush *flush)
{
	return retired_ns && retired_ns + RETIREMENT_NS < flush->now_ns &&
	       cell_is_empty(&stored->cell);
}

/* `hashed` is NULL for a quick one. Returns false if the counts must wait for room in the ring. */
static __always_inline bool send_cell(const struct cell_key *key, struct stored_cell *stored,
				      struct hashed_cell *hashed, struct flush *flush)
{
	struct cell_event *event = sent_in_batch++ < FLUSH_BATCH && ring_has_spare_room()
					   ? bpf_ringbuf_reserve(&ring, sizeof(*event), 0)
					   : NULL;

	if (!event) {
		flush->unfinished = true;
		return false;
	}
	event->header = (struct event){ EVENT_CELL, sizeof(*event), bpf_ktime_get_ns() };
	event->key = *key;
	event->thread = hashed ? hashed->thread : (struct thread_identity){};
	event->thread.target = key->target;
	event->named_ns = hashed ? hashed->named_ns : 0;
	cell_move(&event->cell, &stored->cell);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return true;
}

/* Only an idle one is retired, since its counts go to the hash map until the slot is free again. */
static long flush_quick(void *map, __u32 *slot, struct quick_cell *quick, struct flush *flush)
{
	struct stored_cell *stored = &quick->stored;
	union quick_key owner = { .word = quick->owner };
	struct cell_key key = { owner.number,
				owner.target,
				owner.error,
				owner.band,
				owner.flags & ~QUICK_RETIRED,
				0,
				0 };

	if (!owner.word || stored->flushed_in_round == live.flush_round)
		return 0;
	if (may_go(stored, stored->retired_ns, flush)) {
		stored->retired_ns = 0;
		quick->owner = 0;
	} else if (!cell_is_empty(&stored->cell)) {
		if (!send_cell(&key, stored, NULL, flush))
			return 1;
		quick->sent_ns = flush->now_ns;
	} else if (!stored->retired_ns && quick->sent_ns + RETIREMENT_NS < flush->now_ns) {
		owner.flags |= QUICK_RETIRED;
		quick->owner = owner.word;
		stored->retired_ns = flush->now_ns;
	}
	stored->flushed_in_round = live.flush_round;
	return 0;
}

static long flush_hashed(void *map, struct cell_key *key, struct hashed_cell *hashed,
			 struct flush *flush)
{
	struct stored_cell *stored = &hashed->stored;
	__u64 retired_ns = *(volatile __u64 *)&stored->retired_ns;

	if (stored->flushed_in_round == live.flush_round)
		return 0;
	if (may_go(stored, retired_ns, flush) &&
	    __sync_val_compare_and_swap(&stored->retired_ns, retired_ns, BEING_REMOVED) ==
		    retired_ns) {
		if (is_of_neighbour(key))
			__sync_fetch_and_add(&live.neighbour_cells, -1);
		bpf_map_delete_elem(map, key);
		return 0;
	}
	if (!cell_is_empty(&stored->cell) && !send_cell(key, stored, hashed, flush))
		return 1;
	if (!retired_ns)
		stored->retired_ns = flush->now_ns;
	stored->flushed_in_round = live.flush_round;
	return 0;
}

/* Run by the tracer, again and again while it returns true. */
SEC("raw_tp")
int histogram_flush(void *context)
{
	struct flush flush = { .now_ns = bpf_ktime_get_ns() };

	sent_in_batch = 0;
	bpf_for_each_map_elem(&histogram_quick, flush_quick, &flush, 0);
	if (!flush.unfinished)
		bpf_for_each_map_elem(&histogram_cells, flush_hashed, &flush, 0);
	return flush.unfinished;
}

/*
 * Run once on each CPU. The kernel keeps one spare entry of this size there, and adds a batch only
 * after it has been taken. Until then a second new cell in one context switch would find none.
 */
SEC("raw_tp")
int histogram_warm_up(void *context)
{
	struct cell_key key = { .shard = bpf_get_smp_processor_id() };

	bpf_map_update_elem(&histogram_cells, &key, &empty_cell, BPF_NOEXIST);
	bpf_map_delete_elem(&histogram_cells, &key);
	return 0;
}
