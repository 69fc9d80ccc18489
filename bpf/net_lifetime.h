/* Meets sockets, finds out what they were doing before, and lets them go. */
#pragma once

#include "bpf/gate_marks.h"
#include "bpf/net_exchanges.h"

/* So many segments, and never one in return, are a stream. */
#define STREAM_SEGMENTS 4
/* A socket has one waiter for each thread and each epoll that watches it. */
#define MAX_WAITERS 4

static const struct socket_state no_socket;

/* A socket that is found closed was still open then. */
__u64 swept_ns = 0;

static __always_inline __u64 inode_of(struct sock *sock)
{
	return BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
}

/* PROTOCOL_COUNT for any other. */
static __always_inline enum net_protocol protocol_of(struct sock *sock)
{
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
	__u16 protocol = BPF_CORE_READ(sock, sk_protocol), type = BPF_CORE_READ(sock, sk_type);

	if (family == AF_UNIX && bpf_core_type_exists(struct unix_sock))
		return PROTOCOL_UNIX;
	if (family != AF_INET && family != AF_INET6)
		return PROTOCOL_COUNT;
	return protocol == IPPROTO_TCP && type == SOCK_STREAM  ? PROTOCOL_TCP
	       : protocol == IPPROTO_UDP && type == SOCK_DGRAM ? PROTOCOL_UDP
							       : PROTOCOL_COUNT;
}

static __always_inline __u32 queue_length(const struct socket_state *state)
{
	return state->protocol == PROTOCOL_TCP
		       ? BPF_CORE_READ(sock_of(state), sk_ack_backlog)
		       : BPF_CORE_READ(sock_of(state), sk_receive_queue.qlen);
}

__noinline int net_report_listener(struct socket_state *state, bool is_interval_end)
{
	struct listener_event event = { .header = { EVENT_LISTENER, 0, bpf_ktime_get_ns() } };

	if (!state || !live.tracing)
		return 0;

	__u32 drops = BPF_CORE_READ(sock_of(state), sk_drops.counter), queued = queue_length(state);

	event.thread = state->thread;
	event.thread.target = state->target;
	event.endpoint = state->endpoint;
	event.backlog = BPF_CORE_READ(sock_of(state), sk_max_ack_backlog);
	event.queue_max = state->queue_max > queued ? state->queue_max : queued;
	event.drops = drops - state->drops;
	event.queued = is_interval_end ? queued : 0;
	state->drops = drops;
	state->queue_max = 0;
	return ring_send(&event.header, sizeof(event));
}

/* `is_alive`: it is being closed right now, and was not merely found to be gone. */
__noinline int net_forget(struct socket_state *state, bool is_alive)
{
	if (!state || __sync_lock_test_and_set(&state->is_gone, true))
		return 0;

	struct known_endpoint *known =
		state->role == SOCKET_LISTENING ? endpoint_with_id(state->endpoint) : NULL;
	__u64 sock = state->sock;

	if (known)
		known->target = NO_TARGET;
	if (known && is_alive)
		net_report_listener(state, false);
	if (is_alive)
		count_nagle(state);
	net_abandon(state, is_alive ? bpf_ktime_get_ns() : swept_ns);
	net_settle(state, is_alive);
	bpf_map_delete_elem(&net_sockets, &sock);
	return 0;
}

/* An accepted socket shares its listener's address. The two ends of a socketpair() have none. */
static __always_inline enum socket_role unix_role(struct unix_sock *sock)
{
	struct unix_sock *peer = (void *)BPF_CORE_READ(sock, peer);
	struct unix_address *own = BPF_CORE_READ(sock, addr), *far = BPF_CORE_READ(peer, addr);

	if (own && peer && (!far || BPF_CORE_READ(own, refcnt.refs.counter) > 1))
		return SOCKET_ACCEPTED;
	return far ? SOCKET_CONNECTED : SOCKET_IGNORED;
}

/* Sets the role and the endpoint. `tcp_state` is the one that it has, or is about to get. */
__noinline int net_describe(struct socket_state *state, __u32 tcp_state, __u32 listener)
{
	struct endpoint endpoint = {};

	if (!state)
		return 0;

	struct sock *sock = sock_of(state);

	if (tcp_state == TCP_LISTEN)
		state->role = SOCKET_LISTENING;
	else if (state->protocol == PROTOCOL_UNIX)
		state->role = unix_role((void *)sock);
	else if (tcp_state == TCP_SYN_SENT)
		state->role = SOCKET_CONNECTING;
	else if (!BPF_CORE_READ(sock, __sk_common.skc_dport))
		return 0;
	else /* An accepted socket inherits its listener's backlog. */
		state->role = listener || BPF_CORE_READ(sock, sk_max_ack_backlog)
				      ? SOCKET_ACCEPTED
				      : SOCKET_CONNECTED;
	state->endpoint = listener;
	if (listener || state->role == SOCKET_IGNORED)
		return 0;
	endpoint.protocol = state->protocol;
	endpoint.is_listener = state->role <= SOCKET_ACCEPTED;
	if (state->protocol == PROTOCOL_TCP)
		describe_inet(&endpoint, sock, endpoint.is_listener);
	else
		describe_unix(&endpoint,
			      endpoint.is_listener
				      ? (void *)sock
				      : (void *)BPF_CORE_READ((struct unix_sock *)sock, peer));
	state->endpoint = net_endpoint_id(&endpoint, true);
	if (state->protocol == PROTOCOL_UNIX && !endpoint.is_listener)
		net_name_unix_peer(state->sock, state->endpoint);
	return 0;
}

/* Gives a socket a new state, unless it has one. Returns false if there is no room. */
__noinline int net_meet(__u64 address, __u32 target, __u32 tcp_state)
{
	struct sock *sock = (void *)address;
	struct socket_state *state = bpf_map_lookup_elem(&net_sockets, &address);
	__u64 inode = inode_of(sock);

	if (state && !state->inode && state->protocol == PROTOCOL_TCP)
		state->inode = inode;
	if (state && state->inode == inode)
		return true;
	net_forget(state, false);
	if (rare(client_pid))
		add_mark(address, settings.gate_mark);

	bool is_added = !bpf_map_update_elem(&net_sockets, &address, &no_socket, BPF_NOEXIST);

	state = bpf_map_lookup_elem(&net_sockets, &address);
	if (!state && live.tracing)
		count_loss(LOSS_MAP_FULL);
	if (!state || !is_added)
		return state != NULL;
	state->inode = inode;
	state->target = target;
	state->protocol = protocol_of(sock);
	state->sock = address;
	if (state->protocol == PROTOCOL_TCP) {
		state->read_until = BPF_CORE_READ(tcp_of(state), copied_seq);
		state->tcp_sent = tcp_bytes_sent(tcp_of(state));
		state->tcp_received = tcp_bytes_received(tcp_of(state));
	}
	if (state->protocol == PROTOCOL_TCP || state->protocol == PROTOCOL_UNIX)
		net_describe(state, tcp_state,
			     state->protocol == PROTOCOL_TCP && tcp_state != TCP_LISTEN &&
					     tcp_state != TCP_SYN_SENT
				     ? net_find_listener(address)
				     : 0);
	state->is_new =
		live.tracing && state->protocol == PROTOCOL_UNIX && state->role == SOCKET_CONNECTED;
	state->drops = BPF_CORE_READ(sock, sk_drops.counter);
	return true;
}

static __always_inline struct socket_state *meet(__u64 address, __u32 target)
{
	return net_meet(address, target,
			BPF_CORE_READ((struct sock *)address, __sk_common.skc_state))
		       ? bpf_map_lookup_elem(&net_sockets, &address)
		       : NULL;
}

/* Whether a thread is blocked on it. An epoll's entry names no waiter. */
__noinline int net_is_waited_on(__u64 sock)
{
	struct socket_wq *queue = BPF_CORE_READ((struct sock *)sock, sk_wq);
	struct list_head *head = (void *)queue + bpf_core_field_offset(queue->wait.head);
	struct list_head *node = BPF_CORE_READ(head, next);

	for (int i = 0; i < MAX_WAITERS && queue && node != head; i++) {
		struct wait_queue_entry *waiter =
			(void *)node - bpf_core_field_offset(struct wait_queue_entry, entry);

		if (BPF_CORE_READ(waiter, private))
			return true;
		node = BPF_CORE_READ(node, next);
	}
	return false;
}

/* A Unix socket keeps no times. It has an open exchange if the client waits and the server does
 * not. */
static __always_inline void recall_unix(struct socket_state *state, __u64 now_ns)
{
	__u64 far = (__u64)BPF_CORE_READ((struct unix_sock *)sock_of(state), peer);
	bool is_accepted = state->role == SOCKET_ACCEPTED;

	if (has_unread(state))
		state->arrived_ns = now_ns;
	else if (net_is_waited_on(is_accepted ? far : state->sock) &&
		 !net_is_waited_on(is_accepted ? state->sock : far))
		begin_exchange(state, now_ns);
}

/* A TCP socket knows the ticks at which data last came and went. */
static __always_inline void recall_tcp(struct socket_state *state, __u64 now_ns)
{
	struct tcp_sock *tcp = tcp_of(state);
	__u32 now = bpf_jiffies64(), received = BPF_CORE_READ(tcp, data_segs_in);
	__u32 sent = BPF_CORE_READ(tcp, data_segs_out);
	__u64 received_ago = (__u32)(now - BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime));
	__u64 sent_ago = (__u32)(now - BPF_CORE_READ(tcp, lsndtime));
	bool is_accepted = state->role == SOCKET_ACCEPTED;
	/* Within one tick: if we spoke last, the last segment that came was its bare ACK. */
	bool they_spoke_last =
		received && (!sent || received_ago < sent_ago ||
			     (received_ago == sent_ago &&
			      BPF_CORE_READ(tcp, snd_wl1) != BPF_CORE_READ(tcp, rcv_nxt) &&
			      BPF_CORE_READ(tcp, snd_una) == BPF_CORE_READ(tcp, write_seq)));

	state->was_answered = is_accepted ? sent : received;
	if (tcp_has_unread(tcp))
		state->arrived_ns = elapsed(received_ago * settings.tick_ns, now_ns) ?: 1;
	else if (is_accepted && they_spoke_last && (sent || received < STREAM_SEGMENTS))
		begin_exchange(state, elapsed(received_ago * settings.tick_ns, now_ns) ?: 1);
	else if (!is_accepted && !they_spoke_last && sent && (received || sent < STREAM_SEGMENTS))
		begin_exchange(state, elapsed(sent_ago * settings.tick_ns, now_ns) ?: 1);
}

/* For a socket that was in use before it was met. `only_thread` is 0 if the process has several. */
__noinline int net_recall(struct socket_state *state, __u32 process, __u32 only_thread)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (!state || state->heard_ns || state->arrived_ns)
		return 0;
	state->process_id = process;
	if (state->role == SOCKET_CONNECTING)
		begin_exchange(state, now_ns);
	else if (state->role != SOCKET_ACCEPTED && state->role != SOCKET_CONNECTED)
		return 0;
	else if (state->protocol == PROTOCOL_TCP)
		recall_tcp(state, now_ns);
	else
		recall_unix(state, now_ns);
	if (state->role == SOCKET_ACCEPTED && state->began_ns && only_thread)
		begin_serving(state, only_thread, now_ns);
	return 0;
}
