/* Sends what the cells of histogram.h have gained through the ring. */
#include "bpf/histogram.h"

/* Keeps one run of the program short. */
#define FLUSH_BATCH 4096

const volatile bool has_quick_cells = false;

__u64 flush_round = 0;
/* The flush frees the cells of these. */
bool target_ended[MAX_TARGETS + 1] = {};

struct flush {
	__u32 sent;
	__u32 unfinished;
};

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

/* Returns whether the cell can go. */
static __always_inline bool flush_cell(union cell_key key, struct stored_cell *stored,
				       struct flush *flush)
{
	__u64 target = key.target;

	if (stored->flushed_in_round == flush_round)
		return false;
	if (!cell_is_empty(&stored->cell)) {
		struct cell_event *event = flush->sent++ < FLUSH_BATCH
						   ? bpf_ringbuf_reserve(&ring, sizeof(*event), 0)
						   : NULL;

		/* The counts stay in the cell until the ring has room. */
		if (!event) {
			flush->unfinished = true;
			return false;
		}
		event->header = (struct event){ EVENT_CELL, sizeof(*event), bpf_ktime_get_ns() };
		event->key = key;
		cell_move(&event->cell, &stored->cell);
		bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	}
	stored->flushed_in_round = flush_round;
	barrier_var(target);
	return target <= MAX_TARGETS && target_ended[target];
}

static long flush_quick(void *map, __u32 *slot, struct quick_cell *quick, struct flush *flush)
{
	union cell_key key = { .word = quick->owner };

	if (key.word && flush_cell(key, &quick->stored, flush))
		quick->owner = 0;
	return flush->unfinished & 1;
}

static long flush_hashed(void *map, struct sharded_key *sharded, struct stored_cell *stored,
			 struct flush *flush)
{
	if (flush_cell(sharded->key, stored, flush))
		bpf_map_delete_elem(map, sharded);
	return flush->unfinished & 1;
}

/* Run by the tracer, again and again while it returns true. */
SEC("raw_tp")
int histogram_flush(void *context)
{
	struct flush flush = {};

	bpf_for_each_map_elem(&histogram_quick, flush_quick, &flush, 0);
	if (!flush.unfinished)
		bpf_for_each_map_elem(&histogram_cells, flush_hashed, &flush, 0);
	return flush.unfinished;
}
