/* Sends what the cells of histogram.h have gained through the ring. */
#include "bpf/histogram.h"
#include "bpf/scope.h"

/* Keeps one run of the program short. */
#define FLUSH_BATCH 4096

const volatile bool has_quick_cells = false;
const volatile __u32 split = SPLIT_NONE;

__u64 flush_round = 0;
/* Not on the stack, where some verifiers follow the loops through each of its values. */
__u32 sent_in_batch = 0;

/* Tags and members that have ended, to the round when they did. Their cells go a round later. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, __u64);
} histogram_ended SEC(".maps");

struct flush {
	__u32 unfinished;
};

__noinline __u32 histogram_bucket(__u64 value)
{
	return bucket_of(value);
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

static __always_inline bool has_ended(__u64 owner)
{
	__u64 *round = bpf_map_lookup_elem(&histogram_ended, &owner);

	return round && *round + 1 < flush_round;
}

/* Cells can wait, so they leave half of the ring to the events that cannot. */
static __always_inline bool ring_has_spare_room(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <
	       bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 2;
}

/* Returns whether the cell can go. `hashed` is NULL for a quick one. */
static __always_inline bool flush_cell(const struct cell_key *key, struct stored_cell *stored,
				       struct hashed_cell *hashed, struct flush *flush)
{
	if (stored->flushed_in_round == flush_round)
		return false;

	bool is_idle = cell_is_empty(&stored->cell);

	if (!is_idle) {
		struct cell_event *event = sent_in_batch++ < FLUSH_BATCH && ring_has_spare_room()
						   ? bpf_ringbuf_reserve(&ring, sizeof(*event), 0)
						   : NULL;

		/* The counts stay in the cell until the ring has room. */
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
	}
	stored->flushed_in_round = flush_round;
	return (is_idle && key->flags & CELL_PASSING) || has_ended(key->target) ||
	       (split && has_ended(key->member));
}

static long flush_quick(void *map, __u32 *slot, struct quick_cell *quick, struct flush *flush)
{
	union quick_key owner = { .word = quick->owner };
	struct cell_key key = {
		owner.number, owner.target, owner.error, owner.band, owner.flags, 0, 0
	};

	if (owner.word && flush_cell(&key, &quick->stored, NULL, flush))
		quick->owner = 0;
	return flush->unfinished & 1;
}

static long flush_hashed(void *map, struct cell_key *key, struct hashed_cell *hashed,
			 struct flush *flush)
{
	if (flush_cell(key, &hashed->stored, hashed, flush))
		bpf_map_delete_elem(map, key);
	return flush->unfinished & 1;
}

static long forget_ended(void *map, __u64 *owner, __u64 *round, void *unused)
{
	if (*round + 2 < flush_round)
		bpf_map_delete_elem(map, owner);
	return 0;
}

/* Run by the tracer, again and again while it returns true. */
SEC("raw_tp")
int histogram_flush(void *context)
{
	struct flush flush = {};

	sent_in_batch = 0;
	bpf_for_each_map_elem(&histogram_ended, forget_ended, NULL, 0);
	bpf_for_each_map_elem(&histogram_quick, flush_quick, &flush, 0);
	if (!flush.unfinished)
		bpf_for_each_map_elem(&histogram_cells, flush_hashed, &flush, 0);
	return flush.unfinished;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(histogram_member_exit, struct task_struct *task)
{
	if ((split == SPLIT_THREAD || !task->signal->live.counter) && scope_place(task)) {
		__u64 member = member_of(task), round = flush_round;

		bpf_map_update_elem(&histogram_ended, &member, &round, BPF_ANY);
	}
	return 0;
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
