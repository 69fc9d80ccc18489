/*
 * Times block requests from issue to completion. What is followed is each bio, which keeps its
 * owner while requests are merged, requeued and completed in parts. A run of one owner's bios in
 * a request is a share, and counts as one request of that owner.
 */
#include "bpf/block_device.h"
#include "bpf/block_owner.h"
#include "bpf/block_types.h"
#include "bpf/gate_marks.h"
#include "bpf/histogram.h"

/* More than any request has: one for each sector of 32 MiB. */
#define MAX_BIOS 65536

/*
 * The kernel skips a program that is already running on the CPU: one that was interrupted by a
 * completion or, in newer kernels, preempted. So each is there twice, and the loader pairs them by
 * name. `call` does no harm when it is repeated, and is true if it found its work undone.
 */
#define TWO_PROGRAMS(tracepoint, name, call, ...)                     \
	SEC("tp_btf/" tracepoint)                                     \
	int BPF_PROG(name, __VA_ARGS__)                               \
	{                                                             \
		__attribute__((unused)) const bool is_second = false; \
		call;                                                 \
		return 0;                                             \
	}                                                             \
	SEC("tp_btf/" tracepoint)                                     \
	int BPF_PROG(name##_again, __VA_ARGS__)                       \
	{                                                             \
		__attribute__((unused)) const bool is_second = true;  \
		if (call)                                             \
			__sync_fetch_and_add(&live.runs_made_up, 1);  \
		return 0;                                             \
	}

/* By address. Preallocated, so that a bio is not lost when writeback is short of memory. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct owned_bio);
} block_bios SEC(".maps");

/* BLOCK_OP_COUNT for those that manage zones or talk to the driver. */
static __always_inline enum block_op op_of(struct bio *bio)
{
	__u32 op = bio->bi_opf & REQ_OP_MASK;

	if (op == REQ_OP_READ)
		return BLOCK_READ;
	if (op == REQ_OP_WRITE)
		return bio->bi_iter.bi_size ? BLOCK_WRITE : BLOCK_FLUSH;
	if (op == REQ_OP_DISCARD || op == REQ_OP_SECURE_ERASE)
		return BLOCK_DISCARD;
	if (op == bpf_core_enum_value(enum req_op, REQ_OP_WRITE_ZEROES) ||
	    op == bpf_core_enum_value(enum req_op, REQ_OP_ZONE_APPEND))
		return BLOCK_WRITE;
	return BLOCK_OP_COUNT;
}

static __always_inline __u32 target_of_bio(struct bio *bio, struct task_struct *task)
{
	struct cgroup_subsys_state *state = io_state_of(bio);

	if (is_own_io(task, state))
		return scope_target(task);
	return settings.needs_submitter ? NO_TARGET : target_of_io_state(state);
}

/*
 * Whether the first program has just noted this bio. Any other entry was left by an earlier bio at
 * this address, whose completion reached no probe. Some kernels do not count that as a skipped run.
 */
static __always_inline bool is_noted(__u64 address, bool is_second)
{
	struct owned_bio *known = bpf_map_lookup_elem(&block_bios, &address);

	if (!known)
		return false;
	if (is_second && (!known->issued_ns || known->op == BLOCK_FLUSH))
		return true;
	bpf_map_delete_elem(&block_bios, &address);
	count_loss(LOSS_PROBE_SKIPPED);
	return false;
}

/* This is the last moment at which the running task is the submitter. */
static __always_inline bool note_owner(struct bio *bio, bool is_second)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct owned_bio owned = { .op = op_of(bio), .bytes = bio->bi_iter.bi_size };
	__u64 address = address_of(bio);

	if (is_noted(address, is_second))
		return false;
	if (live.tracing && owned.op != BLOCK_OP_COUNT && find_device(bio, &owned.device))
		owned.thread.target = target_of_bio(bio, task);
	if (!owned.thread.target)
		return false;
	if (settings.splits_io) {
		identify_even_exiting(&owned.thread, task, owned.thread.target);
		owned.split_id = split_id_of(task);
	}
	owned.was_throttled = is_throttle_worker(task);
	owned.submitted_ns = bpf_ktime_get_ns();
	if (rare(client_pid))
		add_mark((__u64)io_state_of(bio), settings.gate_mark);
	if (rare(client_pid) || owned.op == BLOCK_FLUSH)
		owned.io_group = io_group_of(bio);
	/* A flush is never issued itself: it waits for one that the device's queue makes. */
	if (owned.op == BLOCK_FLUSH) {
		owned.issued_ns = owned.submitted_ns;
		owned.request = address;
	}

	if (bpf_map_update_elem(&block_bios, &address, &owned, BPF_ANY) == 0)
		return true;
	if (is_second)
		count_loss(LOSS_TOO_MUCH_IO);
	return false;
}

TWO_PROGRAMS("block_bio_remap", block_remap, note_path(bio, device), struct bio *bio, __u32 device)
TWO_PROGRAMS("block_getrq", block_new_request, note_owner(bio, is_second), struct bio *bio)
TWO_PROGRAMS("block_bio_backmerge", block_back_merge, note_owner(bio, is_second), struct bio *bio)
TWO_PROGRAMS("block_bio_frontmerge", block_front_merge, note_owner(bio, is_second), struct bio *bio)

struct issue {
	struct bio *bio;
	__u64 request;
	__u64 now_ns;
	__u64 last_discard; /* the latest of its bios that is a target's discard, or 0 */
	__u32 is_second;
	__u32 was_undone;
};

/* Discards are merged with no tracepoint, though only with those of the same cgroup. */
static __always_inline void adopt_discard(struct bio *bio, __u64 sibling_address, bool is_second)
{
	struct owned_bio *sibling = bpf_map_lookup_elem(&block_bios, &sibling_address);

	if (!sibling)
		return;

	struct owned_bio owned = *sibling;

	owned.bytes = BPF_CORE_READ(bio, bi_iter.bi_size);
	if (bpf_map_update_elem(&block_bios, &bio, &owned, BPF_ANY) && is_second)
		count_loss(LOSS_TOO_MUCH_IO);
}

static long issue_bio(__u32 index, struct issue *issue)
{
	struct bio *bio = issue->bio;
	struct owned_bio *owned = bpf_map_lookup_elem(&block_bios, &bio);

	if (owned) {
		issue->was_undone |= !owned->issued_ns;
		/* After a requeue the time runs on from the first issue. */
		owned->issued_ns = owned->issued_ns ?: issue->now_ns;
		owned->request = issue->request;
		if (owned->op == BLOCK_DISCARD)
			issue->last_discard = (__u64)bio;
	} else if (issue->last_discard) {
		adopt_discard(bio, issue->last_discard, issue->is_second);
	}
	issue->bio = BPF_CORE_READ(bio, bi_next);
	return !issue->bio;
}

static __always_inline bool note_issue(struct request *request, bool is_second)
{
	struct issue issue = { .bio = BPF_CORE_READ(request, bio),
			       .request = address_of(request),
			       .now_ns = bpf_ktime_get_ns(),
			       .is_second = is_second };

	hide_from_verifier(issue);
	if (issue.bio)
		bpf_loop(MAX_BIOS, issue_bio, &issue, 0);
	return issue.was_undone;
}

TWO_PROGRAMS("block_rq_issue", block_issue, note_issue(request, is_second), struct request *request)

struct share {
	struct owned_bio owner; /* its target is NO_TARGET between shares */
	__u64 bytes;
	__u64 now_ns;
	__u32 has_failed;
};

static __always_inline void fill_cell(struct cell *cell, const struct share *share, bool is_totals,
				      bool is_whole)
{
	__u64 duration_ns = share->now_ns - share->owner.issued_ns;

	if (!is_totals) {
		cell_add(cell, histogram_bucket(duration_ns), duration_ns);
		return;
	}
	if (!share->has_failed)
		__sync_fetch_and_add(&cell->counts[BLOCK_TOTAL_BYTES], share->bytes);
	else if (is_whole)
		__sync_fetch_and_add(&cell->counts[BLOCK_TOTAL_ERRORS], 1);
	if (is_whole && share->owner.was_throttled)
		__sync_fetch_and_add(&cell->counts[BLOCK_TOTAL_THROTTLED], 1);
}

__noinline int block_count(const struct share *share, bool is_totals, bool is_whole)
{
	if (!share)
		return 0;

	const struct owned_bio *owner = &share->owner;
	struct cell_key key = {
		.number = owner->device,
		.target = owner->thread.target,
		.band = is_totals
				? 0
				: histogram_bucket(share->now_ns - owner->issued_ns) / BAND_BUCKETS,
		.flags = CELL_OF_BLOCK | owner->op | (is_totals ? CELL_BLOCK_TOTALS : 0),
		.shard = bpf_get_smp_processor_id() % HISTOGRAM_SHARDS,
		.split_id = owner->split_id,
	};
	struct hashed_cell *hashed = find_hashed_cell(&key);

	if (hashed) {
		if (settings.splits_io) {
			hashed->thread = owner->thread;
			hashed->named_ns = owner->submitted_ns;
		}
		fill_cell(&hashed->stored.cell, share, is_totals, is_whole);
		return 0;
	}

	/* In an interrupt even a map with room can fail to grow, so this one goes by itself. */
	struct cell_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event) {
		count_loss(LOSS_RING_FULL);
		return 0;
	}
	*event = (struct cell_event){ .header = { EVENT_CELL, sizeof(*event), share->now_ns },
				      .key = key,
				      .thread = owner->thread,
				      .named_ns = owner->submitted_ns };
	fill_cell(&event->cell, share, is_totals, is_whole);
	bpf_ringbuf_submit(event, ring_wakeup(0, false));
	return 0;
}

/* Bytes count as they complete, and the time when the last of them has. */
static __always_inline void end_share(struct share *share, bool is_whole)
{
	if (share->owner.thread.target && live.tracing) {
		block_count(share, true, is_whole);
		if (is_whole)
			block_count(share, false, true);
	}
	share->owner.thread.target = NO_TARGET;
}

struct completion {
	struct share share;
	struct bio *bio; /* the first that is not complete */
	__u32 bytes_left;
	__u32 was_undone;
};

static long complete_bio(__u32 index, struct completion *completion)
{
	struct bio *bio = completion->bio;
	struct share *share = &completion->share;
	struct owned_bio *owned = bpf_map_lookup_elem(&block_bios, &bio);
	__u32 size = BPF_CORE_READ(bio, bi_iter.bi_size);
	__u32 done = size < completion->bytes_left ? size : completion->bytes_left;

	/* The other program has counted this part. */
	if (owned && owned->bytes < size)
		owned = NULL;
	if (!owned || owned->thread.target != share->owner.thread.target ||
	    owned->split_id != share->owner.split_id)
		end_share(share, true);
	if (owned) {
		if (!share->owner.thread.target) {
			share->owner = *owned;
			share->bytes = 0;
			/* One that failed before it was issued took none of the device's time. */
			share->owner.issued_ns = owned->issued_ns ?: share->now_ns;
		}
		share->owner.was_throttled |= owned->was_throttled;
		share->bytes += done;
		completion->was_undone |= done || !size;
		owned->bytes = size - done;
		if (done == size)
			bpf_map_delete_elem(&block_bios, &bio);
	}
	if (done < size)
		return 1;
	completion->bytes_left -= done;
	completion->bio = BPF_CORE_READ(bio, bi_next);
	return !completion->bio;
}

static __always_inline bool note_completion(struct request *request, __u8 status,
					    unsigned int bytes)
{
	struct completion completion = {
		.share = { .now_ns = bpf_ktime_get_ns(), .has_failed = status != 0 },
		.bio = BPF_CORE_READ(request, bio),
		.bytes_left = bytes,
	};

	if (!completion.bio)
		return false;
	hide_from_verifier(completion);
	bpf_loop(MAX_BIOS, complete_bio, &completion, 0);
	end_share(&completion.share, !completion.bio);
	return completion.was_undone;
}

TWO_PROGRAMS("block_rq_complete", block_complete, note_completion(request, status, bytes),
	     struct request *request, __u8 status, unsigned int bytes)

struct bio_search {
	struct bio *bio;
	__u64 wanted;
};

static long pass_other_bio(__u32 index, struct bio_search *search)
{
	struct bio *bio = search->bio;

	if (!bio || (__u64)bio == search->wanted)
		return 1;
	search->bio = BPF_CORE_READ(bio, bi_next);
	return 0;
}

/* A request lets go of each bio that completes. If it does so during the search, say yes. */
__noinline int block_request_holds(__u64 request_address, __u64 bio_address)
{
	struct request *request = (void *)request_address;
	struct bio *first = BPF_CORE_READ(request, bio);
	struct bio_search search = { first, bio_address };

	hide_from_verifier(search);
	bpf_loop(MAX_BIOS, pass_other_bio, &search, 0);
	return search.bio || BPF_CORE_READ(request, bio) != first;
}

static __always_inline bool is_in_flight(struct bio *bio, const struct owned_bio *owned)
{
	/* Behind the gate of `serve`, another cgroup's bio can have taken its place unseen. */
	if (owned->io_group && io_group_of(bio) != owned->io_group)
		return false;
	if (owned->op != BLOCK_FLUSH)
		return block_request_holds(owned->request, (__u64)bio);
	/* No tracepoint tells the request of a flush, so only its bio can be asked. */
	return !BPF_CORE_READ(bio, bi_iter.bi_size) &&
	       (BPF_CORE_READ(bio, bi_opf) & REQ_OP_MASK) == REQ_OP_WRITE;
}

static long drop_if_ended(void *map, const __u64 *key, const struct owned_bio *owned, void *unused)
{
	__u64 address = *key, submitted_ns = owned->submitted_ns;

	if (!owned->issued_ns || !owned->request || is_in_flight((void *)address, owned))
		return 0;

	/* It may have been counted meanwhile on another CPU, and its address be in use again. */
	const struct owned_bio *still = bpf_map_lookup_elem(&block_bios, &address);

	if (still && still->submitted_ns == submitted_ns &&
	    bpf_map_delete_elem(&block_bios, &address) == 0)
		count_loss(LOSS_PROBE_SKIPPED);
	return 0;
}

/* A bio whose completion reached no probe is lost, since its time is unknown, and not in flight. */
SEC("raw_tp")
int block_drop_ended(void *context)
{
	bpf_for_each_map_elem(&block_bios, drop_if_ended, NULL, 0);
	return 0;
}
