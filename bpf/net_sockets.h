/*
 * What is kept for each socket of a target, and how that gets into the cells. It is in a hash map
 * and not in the socket's own storage, which a kprobe cannot reach.
 */
#pragma once

#include "bpf/histogram.h"
#include "bpf/net_endpoints.h"
#include "bpf/net_serving.h"

#define CHAIN_PEERS 3
/* The totals that change with each message are summed in the socket first. */
#define BUSY_TOTALS (NET_UNREAD_NS + 1)

enum socket_role {
	SOCKET_IGNORED,
	SOCKET_LISTENING,
	SOCKET_ACCEPTED,
	SOCKET_CONNECTING,
	SOCKET_CONNECTED,
};

/* Calls that followed one another closely; see net_chains.h. */
struct chain {
	__u64 last_began_ns;
	__u64 ended_ns; /* 0 once it has been taken */
	__u64 spent_ns[CHAIN_PEERS];
	__u32 peers[CHAIN_PEERS];
	__u32 thread;
	__u64 thread_sleeps;
	/* The socket whose request the thread had just read when the chain began, or 0. */
	__u64 origin;
};

struct socket_state {
	/* An address is used again, and an inode is not. 0 until the socket has been accepted. */
	__u64 inode;
	enum tag target;
	__u32 endpoint;
	__u8 role;
	__u8 protocol;
	bool is_used;
	bool was_answered;
	/* The two are reset with each exchange. */
	bool is_out_of_turn;
	bool had_late_piece;
	bool is_new;
	__u8 messages_sent_ahead;
	/* Of the exchange that has no answer yet, or 0. */
	__u64 began_ns;
	/* When the last piece of a request or an answer came or went. */
	__u64 heard_ns;
	/* When the first of what is unread arrived, or 0. */
	__u64 arrived_ns;
	/* No sweep looks at it before then, unless it is used. */
	__u64 rests_until_ns;
	__u64 totals[BUSY_TOTALS];
	__u32 sent_until; /* a TCP sequence number */
	__u32 read_until; /* the same, at the last arrival or, before Linux 6.3, the last read */
	__u32 held_at;	  /* the tick at which Nagle's algorithm kept back a write, or 0 */
	__u32 thread_id;  /* that has read the open request */
	__u32 process_id; /* that made the open call */

	__u64 sock;
	__u32 is_gone;
	__u32 destination; /* of a UDP socket, to notice when it changes */
	__u32 queue_max, drops;
	__u64 tcp_sent, tcp_received;
	__u64 retransmitted_ns;
	struct chain chain;

	/* Who used it last; only if results are split. */
	__u64 split_id;
	__u64 named_ns;
	struct thread_identity thread;
};

/* By the address of the struct sock. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct socket_state);
} net_sockets SEC(".maps");

/* Functions, since BPF_CORE_READ() would look for this struct's fields in the kernel too. */
static __always_inline struct sock *sock_of(const struct socket_state *state)
{
	return (void *)state->sock;
}

static __always_inline struct tcp_sock *tcp_of(const struct socket_state *state)
{
	return (void *)state->sock;
}

static __always_inline __u64 elapsed(__u64 from_ns, __u64 to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

static __always_inline __u64 elapsed_in_trace(__u64 from_ns, __u64 to_ns)
{
	__u64 start_ns = live.trace_start_ns ?: to_ns;

	return elapsed(from_ns > start_ns ? from_ns : start_ns, to_ns);
}

/* Not find_cell(), since the running task need not be the socket's. */
static __always_inline struct cell *cell_of_socket(const struct socket_state *state,
						   struct cell_key *key)
{
	struct stored_cell *stored;

	if (!live.tracing)
		return NULL;
	key->target = state->target;
	key->flags |= CELL_OF_NET;
	key->split_id = state->split_id;
	if (rare(split) != SPLIT_THREAD)
		key->shard = bpf_get_smp_processor_id() % HISTOGRAM_SHARDS;
	if (settings.has_quick_cells && (stored = find_quick_cell(key)))
		return &stored->cell;

	struct hashed_cell *hashed = key->number ? find_hashed_cell(key) : NULL;

	if (!hashed) {
		count_loss(LOSS_MAP_FULL);
		return NULL;
	}
	if (rare(split) && hashed->named_ns < state->named_ns) {
		hashed->thread = state->thread;
		hashed->named_ns = state->named_ns;
	}
	return &hashed->stored.cell;
}

__noinline int net_add_to_histogram(const struct socket_state *state, __u32 endpoint, __u32 kind,
				    __u64 value_ns, __u32 error)
{
	__u32 bucket = histogram_bucket(value_ns);

	if (!state)
		return 0;

	struct cell_key key = {
		.number = endpoint, .error = error, .band = bucket / BAND_BUCKETS, .flags = kind
	};
	struct cell *cell = cell_of_socket(state, &key);

	if (cell)
		cell_add(cell, bucket, value_ns);
	return 0;
}

static __always_inline void add_exchange(const struct socket_state *state, enum exchange_kind kind,
					 __u64 value_ns, __u32 error)
{
	net_add_to_histogram(state, state->endpoint, kind, value_ns, error);
}

/* `total` may be NET_TOTAL_COUNT, for the time of late pieces. */
__noinline int net_add_to_endpoint(const struct socket_state *state, __u32 endpoint, __u32 total,
				   __u64 amount)
{
	struct cell_key key = { .number = endpoint, .flags = CELL_NET_TOTALS };
	struct cell *cell = state && amount ? cell_of_socket(state, &key) : NULL;

	if (cell && total == NET_TOTAL_COUNT)
		__sync_fetch_and_add(&cell->total_ns, amount);
	else if (cell)
		__sync_fetch_and_add(&cell->counts[total % BAND_BUCKETS], amount);
	return 0;
}

static __always_inline void add_total(const struct socket_state *state, enum net_total total,
				      __u64 amount)
{
	net_add_to_endpoint(state, state->endpoint, total, amount);
}

static __always_inline __u64 gain(__u64 *seen, __u64 now)
{
	__u64 before = *seen;

	return now > before && __sync_val_compare_and_swap(seen, before, now) == before
		       ? now - before
		       : 0;
}

/* TCP's own counts also have what splice() moved, which no probe sees. */
static __always_inline __u64 tcp_bytes_sent(struct tcp_sock *tcp)
{
	__u8 tcp_state = BPF_CORE_READ((struct sock *)tcp, __sk_common.skc_state);
	__u64 sent = BPF_CORE_READ(tcp, bytes_sent);

	sent -= BPF_CORE_READ(tcp, bytes_retrans);
	if (tcp_state == TCP_ESTABLISHED || tcp_state == TCP_CLOSE_WAIT)
		sent += (__u32)(BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_nxt));
	return sent;
}

/* A FIN counts as a byte there. */
static __always_inline __u64 tcp_bytes_received(struct tcp_sock *tcp)
{
	__u64 received = BPF_CORE_READ(tcp, bytes_received);
	bool is_done = BPF_CORE_READ((struct sock *)tcp, __sk_common.skc_flags) >> SOCK_DONE & 1;

	return received - (received && is_done);
}

/* Moves the socket's sums into a cell. `is_alive`: its struct sock can still be believed. */
__noinline int net_settle(struct socket_state *state, bool is_alive)
{
	__u64 totals[BUSY_TOTALS], any = 0, rtt_ns = 0;

	if (!state || !state->is_used || !state->endpoint)
		return 0;
#pragma unroll
	for (int total = 0; total < BUSY_TOTALS; total++)
		totals[total] = state->totals[total]
					? __sync_lock_test_and_set(&state->totals[total], 0)
					: 0;
	if (is_alive && state->protocol == PROTOCOL_TCP) {
		totals[NET_BYTES_SENT] = gain(&state->tcp_sent, tcp_bytes_sent(tcp_of(state)));
		totals[NET_BYTES_RECEIVED] =
			gain(&state->tcp_received, tcp_bytes_received(tcp_of(state)));
	}
#pragma unroll
	for (int total = 0; total < BUSY_TOTALS; total++)
		any |= totals[total];

	struct cell_key key = { .number = state->endpoint, .flags = CELL_NET_TOTALS };
	struct cell *cell = any || state->is_new ? cell_of_socket(state, &key) : NULL;

	if (!cell)
		return 0;
#pragma unroll
	for (int total = 0; total < BUSY_TOTALS; total++)
		__sync_fetch_and_add(&cell->counts[total], totals[total]);
	if (state->is_new)
		__sync_fetch_and_add(&cell->counts[NET_CONNECTS], 1);
	state->is_new = false;
	/* The least one, since the smoothed one includes the peer's delay of its ACKs. */
	if (is_alive && state->protocol == PROTOCOL_TCP)
		rtt_ns = 1000ULL * BPF_CORE_READ(tcp_of(state), rtt_min.s[0].v);
	if (rtt_ns && rtt_ns != 1000ULL * ~0U) {
		__sync_fetch_and_add(&cell->counts[NET_RTT_SUM_NS], rtt_ns);
		__sync_fetch_and_add(&cell->counts[NET_RTT_SAMPLES], 1);
	}
	return 0;
}

/* From here on, its results are this task's. */
/* Weak, or its callers would not pass the arguments that the plain build leaves unused. */
__weak __noinline int net_take_over(struct socket_state *state, __u64 task, __u32 target,
				    __u64 split_id)
{
	if (!state)
		return 0;
	net_settle(state, true);
	state->is_used = true;
	state->target = target;
	if (rare(split)) {
		state->split_id = split_id;
		state->named_ns = bpf_ktime_get_ns();
		identify_thread(&state->thread, (void *)task, target);
	}
	return 0;
}

static __always_inline void claim(struct socket_state *state, struct task_struct *task,
				  __u32 target)
{
	__u64 split_id = rare(split) ? split_id_of(task) : 0;

	if (!state->is_used || state->target != target || state->split_id != split_id)
		net_take_over(state, address_of(task), target, split_id);
}

static __always_inline void begin_serving(struct socket_state *state, __u32 thread, __u64 now_ns)
{
	if (!settings.follows_requests)
		return;

	struct serving *serving = bpf_map_lookup_elem(&net_serving, &thread);

	if (serving) {
		serving->used_ns = now_ns;
		serving->last_sock = state->sock;
		__sync_fetch_and_add(&serving->requests, 1);
	} else if (bpf_map_update_elem(&net_serving, &thread,
				       &(struct serving){ 1, now_ns, state->sock }, BPF_NOEXIST)) {
		count_loss(LOSS_MAP_FULL);
		return;
	}
	state->thread_id = thread;
}

static __always_inline void end_serving(struct socket_state *state)
{
	/* Linux 6.1 takes no key from the memory that a global function is given. */
	__u32 thread = state->thread_id;
	struct serving *serving = settings.follows_requests && thread
					  ? bpf_map_lookup_elem(&net_serving, &thread)
					  : NULL;

	if (serving)
		__sync_fetch_and_add(&serving->requests, -1);
	state->thread_id = 0;
}
