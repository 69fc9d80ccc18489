/*
 * Times exchanges: one side's bytes on a connection, followed by the other side's. A request runs
 * from the arrival of its first byte to the first write of the answer, and a call from its first
 * write to the arrival of the reply. So what lies unread is the reader's time, never the peer's.
 */
#pragma once

#include "bpf/net_chains.h"

/* A side that goes on after such a pause is not simply writing one message in pieces. */
#define PAUSE_NS 1000000
/* TLS's alerts and HTTP/2's pings and goodbyes are no larger. */
#define MAX_CONTROL_SIZE 48
/* Who has gone on for this long, and has never been answered, expects no answer. */
#define STREAM_NS 1000000000
/* A last word such as QUIT is unanswered too, but its socket is closed at once. */
#define ABANDONED_NS 100000000
/* An ACK is delayed for 40 to 200 ms. */
#define MIN_NAGLE_NS 20000000
#define MAX_NAGLE_NS 500000000
/* No call fits into a request that is shorter. */
#define MIN_CHAINED_NS 50000

static __always_inline bool is_stream(const struct socket_state *state)
{
	return !state->was_answered && elapsed(state->began_ns, state->heard_ns) >= STREAM_NS;
}

static __always_inline bool tcp_has_unread(struct tcp_sock *tcp)
{
	bool has_fin = BPF_CORE_READ((struct sock *)tcp, __sk_common.skc_flags) >> SOCK_DONE & 1;

	return (__s32)(BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, copied_seq)) > has_fin;
}

static __always_inline bool has_unread(const struct socket_state *state)
{
	return state->protocol == PROTOCOL_TCP
		       ? tcp_has_unread(tcp_of(state))
		       : BPF_CORE_READ(sock_of(state), sk_receive_queue.qlen);
}

__noinline int net_list_slow(const struct socket_state *state, __u64 duration_ns, __u64 now_ns)
{
	struct slow_exchange_event event = { { EVENT_SLOW_EXCHANGE, 0, now_ns },
					     .duration_ns = duration_ns };

	if (!state)
		return 0;
	event.endpoint = state->endpoint;
	identify_thread(&event.thread, bpf_get_current_task_btf(), state->target);
	return ring_send(&event.header, sizeof(event));
}

static __always_inline void begin_exchange(struct socket_state *state, __u64 time_ns)
{
	state->heard_ns = state->began_ns = time_ns;
	state->is_out_of_turn = state->had_late_piece = false;
}

static __always_inline void end_exchange(struct socket_state *state, __u64 began_ns, __u64 ended_ns)
{
	__u64 duration_ns = elapsed(began_ns, ended_ns);

	add_exchange(state, EXCHANGE_ANSWERED, duration_ns, 0);
	state->totals[NET_TIME_NS] += elapsed_in_trace(
		state->role == SOCKET_ACCEPTED ? state->heard_ns : began_ns, ended_ns);
	if (rare(slower_than_ns) && duration_ns >= rare(slower_than_ns) && live.tracing)
		net_list_slow(state, duration_ns, ended_ns);
	state->was_answered = true;
	state->heard_ns = ended_ns;
}

/* Returns when the pause began, or 0 if there was none. */
static __always_inline __u64 go_on(struct socket_state *state, __u64 time_ns, __u64 size)
{
	__u64 heard_ns = state->heard_ns;

	if (!heard_ns || (!state->began_ns && size <= MAX_CONTROL_SIZE))
		return 0;
	state->heard_ns = time_ns;
	if (elapsed(heard_ns, time_ns) < PAUSE_NS)
		return 0;
	if (!state->is_out_of_turn)
		add_total(state, NET_OUT_OF_TURN, 1);
	state->is_out_of_turn = true;
	return heard_ns;
}

/* The first piece of an answer that comes after a pause may be the real answer. */
static __always_inline void count_late_piece(struct socket_state *state, __u64 paused_ns)
{
	if (!state->had_late_piece)
		add_total(state, NET_TOTAL_COUNT, elapsed_in_trace(paused_ns, state->heard_ns));
	state->had_late_piece = true;
}

/* After a write that is not an exchange's first. `is_before`: the kernel has yet to see it. */
__noinline int net_check_nagle(struct socket_state *state, __u64 size, bool is_before)
{
	if (!state || state->protocol != PROTOCOL_TCP)
		return 0;

	struct tcp_sock *tcp = tcp_of(state);
	__u32 next = BPF_CORE_READ(tcp, snd_nxt);

	if (!is_before)
		size = (__u32)(BPF_CORE_READ(tcp, write_seq) - next);
	state->held_at = size && size < BPF_CORE_READ(tcp, mss_cache) &&
					 BPF_CORE_READ(tcp, snd_una) != next &&
					 !BPF_CORE_READ_BITFIELD_PROBED(tcp, nonagle)
				 ? (__u32)bpf_jiffies64() ?: 1
				 : 0;
	return 0;
}

/* Before the next write, which would move the time of the last one. */
static __always_inline void count_nagle(struct socket_state *state)
{
	if (!state->held_at)
		return;

	__u64 held_ns =
		(__u32)(BPF_CORE_READ(tcp_of(state), lsndtime) - state->held_at) * settings.tick_ns;

	if (held_ns >= MIN_NAGLE_NS && held_ns <= MAX_NAGLE_NS)
		add_total(state, NET_NAGLE_NS, held_ns);
	state->held_at = 0;
}

__noinline int net_end_call(struct socket_state *state, __u64 arrived_ns, __u64 now_ns)
{
	__u64 began_ns = state ? __sync_lock_test_and_set(&state->began_ns, 0) : 0;

	if (!state || !began_ns)
		return 0;
	end_exchange(state, began_ns, arrived_ns);
	net_extend_chain(state, began_ns, arrived_ns);
	return net_leave_chain(state, now_ns);
}

static __always_inline void begin_call(struct socket_state *state, __u64 now_ns)
{
	begin_exchange(state, now_ns);
	state->process_id = bpf_get_current_pid_tgid() >> 32;
	/* It has one already if it has just connected, unless it was made for later. */
	if (!state->chain.last_began_ns || elapsed(state->chain.ended_ns, now_ns) > 20 * SOON_NS) {
		state->chain = (struct chain){};
		net_take_chain(state, 0, now_ns);
		note_origin(state);
	}
}

static __always_inline void receive_reply(struct socket_state *state, __u64 arrived_ns,
					  __u64 now_ns, __u64 size)
{
	/* A reader can be quicker than the probe of another thread's write. */
	if (!state->began_ns && state->sent_until) {
		__u32 sent_until = BPF_CORE_READ(tcp_of(state), write_seq);

		if (sent_until != state->sent_until)
			begin_call(state, arrived_ns);
		state->sent_until = sent_until;
	}
	if (state->began_ns) {
		net_end_call(state, arrived_ns, now_ns);
		return;
	}

	__u64 paused_ns = go_on(state, arrived_ns, size);

	if (!paused_ns)
		return;
	count_late_piece(state, paused_ns);
	/* What it left at the reply's first piece is as old as the pause. */
	net_take_chain(state, 0, paused_ns);
	net_extend_chain(state, paused_ns, arrived_ns);
	net_leave_chain(state, now_ns);
}

/* The running thread has read `size` bytes. */
__noinline int net_received(struct socket_state *state, __u64 size)
{
	if (!state || (state->role != SOCKET_ACCEPTED && state->role != SOCKET_CONNECTED))
		return 0;
	if (state->protocol != PROTOCOL_TCP)
		__sync_fetch_and_add(&state->totals[NET_BYTES_RECEIVED], size);

	__u64 arrived_ns = state->arrived_ns;

	/* The rest of what had arrived before. */
	if (!arrived_ns && (state->role == SOCKET_ACCEPTED) == (state->began_ns != 0) &&
	    !state->sent_until)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();

	state->arrived_ns = 0;
	arrived_ns = arrived_ns ?: now_ns;
	state->totals[NET_UNREAD_NS] += elapsed_in_trace(arrived_ns, now_ns);
	count_nagle(state);
	if (state->role == SOCKET_CONNECTED) {
		receive_reply(state, arrived_ns, now_ns, size);
	} else if (state->began_ns) {
		go_on(state, arrived_ns, size);
	} else {
		/* It came before the last answer, and what came behind it has no time of arrival.
		 */
		if (state->was_answered && elapsed(arrived_ns, state->heard_ns) >= PAUSE_NS)
			add_total(state, NET_OUT_OF_TURN, 1);
		begin_exchange(state, arrived_ns);
		begin_serving(state, bpf_get_current_pid_tgid(), now_ns);
	}
	return 0;
}

static __always_inline void send_answer(struct socket_state *state, __u64 now_ns, __u64 size,
					bool is_before)
{
	__u64 began_ns = state->began_ns;

	if (began_ns) {
		state->began_ns = 0;
		end_serving(state);
		end_exchange(state, began_ns, now_ns);
	} else {
		net_check_nagle(state, size, is_before);
		began_ns = go_on(state, now_ns, size);
		if (!began_ns)
			return;
		count_late_piece(state, began_ns);
	}
	if (settings.follows_requests && elapsed(began_ns, now_ns) >= MIN_CHAINED_NS)
		net_credit_chain(state, began_ns, now_ns);
}

/* No probe sees splice() read. Of what has arrived since, only TCP knows the time, in ticks. */
static __always_inline void notice_splice(struct socket_state *state, __u64 now_ns)
{
	struct tcp_sock *tcp = tcp_of(state);
	__u32 read_until = BPF_CORE_READ(tcp, copied_seq);
	bool has_more = tcp_has_unread(tcp);

	if (has_more && read_until == state->read_until)
		return;
	net_received(state, MAX_CONTROL_SIZE + 1);
	state->read_until = read_until;
	if (!has_more)
		return;

	__u32 last_tick = BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime);
	__s32 whole_ticks = (__u32)bpf_jiffies64() - last_tick - 1;

	state->arrived_ns = now_ns - (whole_ticks > 0 ? whole_ticks * settings.tick_ns : 0);
}

/* The running thread writes `size` bytes. `sent_until` is TCP's sequence number after them, or 0.
 */
__noinline int net_sent(struct socket_state *state, __u64 size, __u32 sent_until, bool is_before)
{
	if (!state || (state->role != SOCKET_ACCEPTED && state->role != SOCKET_CONNECTED))
		return 0;
	if (state->protocol != PROTOCOL_TCP)
		__sync_fetch_and_add(&state->totals[NET_BYTES_SENT], size);

	__u64 now_ns = bpf_ktime_get_ns();

	if (state->arrived_ns && state->protocol == PROTOCOL_TCP)
		notice_splice(state, now_ns);
	if (state->role == SOCKET_ACCEPTED) {
		send_answer(state, now_ns, size, is_before);
		return 0;
	}
	if (sent_until && sent_until == state->sent_until)
		return 0;
	if (state->began_ns) {
		go_on(state, now_ns, size);
		net_check_nagle(state, size, is_before);
	} else {
		begin_call(state, now_ns);
	}
	state->sent_until = sent_until;
	return 0;
}

/* The socket is closed, and an exchange that is still open had no answer until `until_ns`. */
__noinline int net_abandon(struct socket_state *state, __u64 until_ns)
{
	if (!state)
		return 0;
	end_serving(state);
	if (state->role == SOCKET_CONNECTED && state->arrived_ns)
		net_end_call(state, state->arrived_ns, until_ns);
	if (!state->began_ns || is_stream(state) ||
	    elapsed(state->heard_ns, until_ns) < ABANDONED_NS)
		return 0;
	add_total(state, NET_ABANDONED, 1);
	add_total(state, NET_ABANDONED_NS, elapsed_in_trace(state->heard_ns, until_ns));
	if (state->role == SOCKET_CONNECTED) {
		net_extend_chain(state, state->began_ns, until_ns);
		net_leave_chain(state, until_ns);
	}
	return 0;
}
