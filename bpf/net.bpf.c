/*
 * The network probe: requests to a target's listeners, and its calls to peers. Sends and receives
 * run in the task that makes them, which decides whose socket it is. All else comes from the
 * network's side, and goes to whoever used the socket last.
 */
#include "bpf/net_datagrams.h"
#include "bpf/net_lifetime.h"

/* User space may look up an endpoint until its last cell has been sent. */
#define LINGER_NS 5000000000

/* The key is a copy, since Linux 6.12 forgets the type of a pointer that has served as one. */
static __always_inline struct socket_state *state_of(__u64 sock)
{
	return bpf_map_lookup_elem(&net_sockets, &sock);
}

/* The state of a socket that the running task uses, if that is in the scope. */
static __always_inline struct socket_state *use(struct sock *sock, bool is_typed)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 target = scope_target(task);

	if (!target || !live.knows_listeners)
		return NULL;

	/* The kernel's own sockets have no file. */
	__u64 inode = is_typed ? sock->sk_socket->file->f_inode->i_ino : inode_of(sock);
	struct socket_state *state = inode ? state_of((__u64)sock) : NULL;

	if (inode && (!state || state->inode != inode))
		state = meet(address_of(sock), target);
	if (!state)
		return NULL;
	claim(state, task, target);
	state->rests_until_ns = 0;
	return state;
}

static __always_inline void on_send(struct socket_state *state, __u64 size, __u32 sent_until,
				    bool is_before)
{
	if (state && state->protocol == PROTOCOL_UDP)
		net_datagram_sent(state);
	if (state)
		net_sent(state, size, sent_until, is_before);
}

static __always_inline void on_receive(struct socket_state *state, __u64 size)
{
	if (state && state->protocol == PROTOCOL_UDP)
		net_datagram_received(state, size);
	if (state)
		net_received(state, size);
}

/* A FIN wakes the reader too, and a reader of a Unix socket can be quicker than this. */
static __always_inline void on_arrival(struct sock *sock, bool is_typed)
{
	struct socket_state *state = state_of((__u64)sock);

	if (!state || state->arrived_ns)
		return;
	if (state->role == SOCKET_LISTENING) {
		__u32 queued = queue_length(state);

		state->queue_max = queued > state->queue_max ? queued : state->queue_max;
	} else if (is_typed ? sock->sk_receive_queue.qlen && !(sock->sk_shutdown & RCV_SHUTDOWN)
			    : has_unread(state)) {
		struct tcp_sock *tcp = is_typed && state->protocol == PROTOCOL_TCP
					       ? bpf_skc_to_tcp_sock(sock)
					       : NULL;

		if (tcp)
			state->read_until = tcp->copied_seq;
		state->arrived_ns = bpf_ktime_get_ns();
	}
}

/* A peer that has no UDP socket on that port says so in an ICMP message. */
static __always_inline void on_refusal(struct socket_state *state)
{
	if (!state || state->protocol != PROTOCOL_UDP || !state->endpoint)
		return;
	add_exchange(state, EXCHANGE_FAILED, 0, ECONNREFUSED);
	state->began_ns = 0;
}

/* The hooks from Linux 6.3 on. */

static __always_inline __u32 end_of_sent(struct sock *sock, bool is_typed)
{
	if (!is_typed)
		return BPF_CORE_READ((struct tcp_sock *)sock, write_seq);

	struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sock);

	return tcp ? tcp->write_seq : 0;
}

static __always_inline void after_send(struct sock *sock, bool is_typed, int result)
{
	struct socket_state *state =
		result > 0 || result == -ECONNREFUSED ? use(sock, is_typed) : NULL;
	bool is_tcp_call =
		state && state->role == SOCKET_CONNECTED && state->protocol == PROTOCOL_TCP;

	if (result > 0)
		on_send(state, result, is_tcp_call ? end_of_sent(sock, is_typed) : 0, false);
	else
		on_refusal(state);
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(socket_event_send, struct sock *sock, int result)
{
	after_send(sock, true, result);
	return 0;
}

static __always_inline void after_receive(struct sock *sock, bool is_typed, int result, int flags)
{
	if (flags & (MSG_PEEK | MSG_ERRQUEUE) || (result <= 0 && result != -ECONNREFUSED))
		return;

	struct socket_state *state = use(sock, is_typed);

	if (result > 0)
		on_receive(state, result);
	else
		on_refusal(state);
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(socket_event_receive, struct sock *sock, int result, int flags)
{
	after_receive(sock, true, result, flags);
	return 0;
}

/* In place of those two where they can be preempted: see src/kernel/call_events.h. */
SEC("tracepoint")
int message_event_send(struct trace_event_raw_sock_msg_length *event)
{
	after_send(event->sk, false, event->ret);
	return KEEP_EVENT;
}

SEC("tracepoint")
int message_event_receive(struct trace_event_raw_sock_msg_length *event)
{
	after_receive(event->sk, false, event->ret, event->flags);
	return KEEP_EVENT;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(socket_event_arrival, struct sock *sock)
{
	on_arrival(sock, true);
	return 0;
}

/*
 * Their stand-ins before that. None waits for a return, since that would miss the threads that
 * are already blocked, and arm64 has no fexit there.
 */

#define SEND_KPROBE(prefix, function, size_index)                                      \
	SEC("kprobe/" #function)                                                       \
	int prefix##function(struct pt_regs *at)                                       \
	{                                                                              \
		struct socket *socket = (void *)kprobe_argument(at, 0);                \
		__u64 size = kprobe_argument(at, size_index);                          \
                                                                                       \
		if (size)                                                              \
			on_send(use(BPF_CORE_READ(socket, sk), false), size, 0, true); \
		return 0;                                                              \
	}

SEND_KPROBE(socket_kprobe_, inet_sendmsg, 2)
SEND_KPROBE(socket_kprobe_, inet6_sendmsg, 2)
SEND_KPROBE(socket_kprobe_, unix_stream_sendmsg, 2)
SEND_KPROBE(socket_kprobe_, unix_dgram_sendmsg, 2)
/* Until Linux 6.5, sendfile() and splice() come this way. */
SEND_KPROBE(sendpage_, inet_sendpage, 3)
SEND_KPROBE(sendpage_, unix_stream_sendpage, 3)

SEC("tp_btf/tcp_rcv_space_adjust")
int BPF_PROG(socket_kprobe_tcp_receive, struct sock *sock)
{
	struct socket_state *state = use(sock, true);

	if (!state)
		return 0;

	__u32 read_until = BPF_CORE_READ(tcp_of(state), copied_seq),
	      size = read_until - state->read_until;

	/* A peek moves nothing. */
	state->read_until = read_until;
	if (size)
		net_received(state, size);
	return 0;
}

SEC("kprobe/skb_consume_udp")
int socket_kprobe_udp_receive(struct pt_regs *at)
{
	/* It is negative for a peek. */
	int size = kprobe_argument(at, 2);

	if (size > 0)
		on_receive(use((void *)kprobe_argument(at, 0), false), size);
	return 0;
}

SEC("kprobe/unix_stream_read_actor")
int socket_kprobe_unix_receive(struct pt_regs *at)
{
	struct unix_stream_read_state *reading = (void *)kprobe_argument(at, 3);
	int size = kprobe_argument(at, 2);

	if (size > 0 && !(BPF_CORE_READ(reading, flags) & MSG_PEEK))
		on_receive(use(BPF_CORE_READ(reading, socket, sk), false), size);
	return 0;
}

SEC("kprobe/skb_free_datagram")
int socket_kprobe_packet_receive(struct pt_regs *at)
{
	struct sock *sock = (void *)kprobe_argument(at, 0);
	struct sk_buff *packet = (void *)kprobe_argument(at, 1);

	if (protocol_of(sock) == PROTOCOL_UNIX)
		on_receive(use(sock, false), BPF_CORE_READ(packet, len));
	return 0;
}

SEC("kprobe/sock_def_readable")
int socket_kprobe_arrival(struct pt_regs *at)
{
	on_arrival((void *)kprobe_argument(at, 0), false);
	return 0;
}

/* TCP's own events, on every kernel. */

static __always_inline void offer_listener(const struct socket_state *state)
{
	struct known_endpoint *known = endpoint_with_id(state->endpoint);

	if (known) {
		known->target = state->target;
		known->cgroup_id = cgroup_of_socket(sock_of(state));
	}
}

/* In the task that calls listen() or connect(). */
static __always_inline void on_open(__u64 sock, int tcp_state)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 target = scope_target(task);

	/* A listener that gets its port only now is found by the next search. */
	if (!target || !inode_of((void *)sock) ||
	    (tcp_state == TCP_LISTEN && !BPF_CORE_READ((struct sock *)sock, __sk_common.skc_num)) ||
	    !net_meet(sock, target, tcp_state))
		return;

	struct socket_state *state = state_of(sock);

	if (!state)
		return;
	claim(state, task, target);
	if (tcp_state == TCP_LISTEN)
		offer_listener(state);
	else
		begin_call(state, bpf_ktime_get_ns());
}

/* A connection is followed from its handshake, so that its time in the accept queue counts. */
__noinline int net_handshake_done(__u64 sock)
{
	__u64 cgroup_id = cgroup_of_socket((void *)sock);
	const struct known_endpoint *listener = endpoint_with_id(net_find_listener(sock));

	net_name_peer(sock, PROTOCOL_TCP, cgroup_id);
	/* On a port that several cgroups share, it may be nobody's until it is used. */
	if (listener && listener->target)
		net_meet(sock, listener->cgroup_id == cgroup_id ? listener->target : NO_TARGET,
			 TCP_ESTABLISHED);
	return 0;
}

__noinline int net_connect_done(struct socket_state *state, bool has_failed)
{
	if (!state)
		return 0;

	struct sock *sock = sock_of(state);
	__u64 now_ns = bpf_ktime_get_ns(), began_ns = state->began_ns;

	state->began_ns = state->heard_ns = 0;
	net_extend_chain(state, began_ns, now_ns);
	state->chain.ended_ns = now_ns;
	if (!has_failed) {
		state->role = SOCKET_CONNECTED;
		state->read_until = BPF_CORE_READ(tcp_of(state), copied_seq);
		add_total(state, NET_CONNECTS, 1);
		add_total(state, NET_CONNECT_NS, elapsed_in_trace(began_ns, now_ns));
		return 0;
	}

	/* With no error of its own, it was given up; or it found no free port, and sent no SYN. */
	__u32 error = BPF_CORE_READ(sock, sk_err)
			      ?: BPF_CORE_READ(tcp_of(state), segs_out) ? ECANCELED
									: EADDRNOTAVAIL;

	if (error == EADDRNOTAVAIL)
		note_port_range(state->endpoint, sock);
	add_exchange(state, EXCHANGE_FAILED, elapsed(began_ns, now_ns), error);
	net_leave_chain(state, now_ns);
	return net_forget(state, false);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(net_set_state, struct sock *sock, int from, int to)
{
	/* A client's half-close ends nothing, though it may come before there is a file. */
	if (sock->sk_protocol != IPPROTO_TCP || from == to || to == TCP_CLOSE_WAIT)
		return 0;

	__u64 address = address_of(sock);
	struct socket_state *state = state_of(address);
	bool is_accepted = from == TCP_SYN_RECV && to == TCP_ESTABLISHED;

	if (to == TCP_SYN_SENT || to == TCP_LISTEN || is_accepted) {
		net_forget(state, false);
		if (is_accepted)
			net_handshake_done(address);
		else
			on_open(address, to);
	} else if (state && from == TCP_SYN_SENT && state->role == SOCKET_CONNECTING) {
		net_connect_done(state, to != TCP_ESTABLISHED);
	} else if (state && (from == TCP_LISTEN || !sock->sk_socket ||
			     ((to == TCP_FIN_WAIT1 || to == TCP_LAST_ACK) &&
			      sock->sk_shutdown == SHUTDOWN_MASK))) {
		net_forget(state, true);
	} else if (state && to == TCP_CLOSE) {
		/* The program may still read what has arrived, and no event says when it closes. */
		net_settle(state, true);
		if (!tcp_has_unread(tcp_of(state)))
			net_forget(state, true);
	}
	return 0;
}

SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(net_retransmit, struct sock *sock)
{
	struct socket_state *state = state_of((__u64)sock);

	if (!state || !state->is_used)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns(), began_ns = state->began_ns;

	add_total(state, NET_RETRANSMITS, 1);
	if (began_ns && state->role != SOCKET_ACCEPTED)
		add_total(state, NET_RETRANSMIT_NS,
			  elapsed_in_trace(began_ns > state->retransmitted_ns
						   ? began_ns
						   : state->retransmitted_ns,
					   now_ns));
	state->retransmitted_ns = now_ns;
	return 0;
}

SEC("tp_btf/tcp_receive_reset")
int BPF_PROG(net_reset, struct sock *sock)
{
	struct socket_state *state = state_of((__u64)sock);

	/* A refused connect counts as that. */
	if (state && state->is_used && state->role != SOCKET_CONNECTING)
		add_total(state, NET_RESETS, 1);
	return 0;
}

/* Meets the sockets that no event has shown, and finds whose the far ends are. */
SEC("iter/task_file")
int net_find_sockets(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;

	if (!task || !file || (file->f_inode->i_mode & S_IFMT) != S_IFSOCK)
		return 0;

	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	__u64 address = (__u64)sock;
	__u32 protocol = protocol_of(sock), target = scope_target(task);
	bool is_listening = BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN;

	if (protocol == PROTOCOL_COUNT || (!live.knows_listeners && !is_listening))
		return 0;
	if (protocol != PROTOCOL_UNIX || is_listening)
		net_name_peer(address, protocol, task->cgroups->dfl_cgrp->kn->id);
	if (!target || protocol == PROTOCOL_UDP ||
	    BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_CLOSE)
		return 0;

	struct socket_state *state = state_of(address);
	bool is_known = state && (!state->inode || state->inode == inode_of(sock));

	state = is_known ? state : meet(address, target);
	if (!state)
		return 0;
	if (!state->is_used)
		claim(state, task, target);
	if (is_listening)
		offer_listener(state);
	else if (!is_known)
		net_recall(state, task->tgid, task->signal->nr_threads == 1 ? task->pid : 0);
	return 0;
}

static __always_inline bool is_alive(struct socket_state *state)
{
	__u8 tcp_state = BPF_CORE_READ(sock_of(state), __sk_common.skc_state);

	return state->inode ? state->inode == inode_of(sock_of(state))
			    : tcp_state != TCP_CLOSE && protocol_of(sock_of(state)) == PROTOCOL_TCP;
}

__noinline int net_sweep_socket(struct socket_state *state, __u64 now_ns)
{
	/* It may be being made. */
	if (!state || !state->sock)
		return 0;
	/* Reading the kernel's socket is most of a sweep, and TCP's end has an event of its own. */
	if (now_ns < state->rests_until_ns && !state->began_ns && !state->arrived_ns)
		return 0;
	if (!is_alive(state))
		return net_forget(state, false);
	if (state->protocol == PROTOCOL_TCP && state->role != SOCKET_LISTENING)
		state->rests_until_ns = now_ns + LINGER_NS / 2;

	struct known_endpoint *known = endpoint_with_id(state->endpoint);

	if (!known || !state->target)
		return 0;
	known->used_ns = now_ns;
	if (state->role == SOCKET_LISTENING)
		return live.is_interval_end ? net_report_listener(state, true) : 0;
	net_settle(state, true);
	if (!live.is_interval_end)
		return 0;

	__u64 began_ns = state->began_ns, arrived_ns = state->arrived_ns;

	if (state->role != SOCKET_ACCEPTED) {
		if (began_ns && !arrived_ns && !is_stream(state))
			add_exchange(state, EXCHANGE_OPEN, elapsed(began_ns, now_ns), 0);
	} else if (began_ns) {
		if (!is_stream(state))
			add_exchange(state, EXCHANGE_OPEN, elapsed(state->heard_ns, now_ns), 0);
	} else if (arrived_ns && has_unread(state)) {
		add_exchange(state, EXCHANGE_UNREAD, elapsed(arrived_ns, now_ns), 0);
	}
	return 0;
}

static long sweep_socket(void *map, __u64 *sock, struct socket_state *state, const __u64 *now_ns)
{
	net_sweep_socket(state, *now_ns);
	return 0;
}

/* By the time of the last sweep, since a tracer that was held up has yet to read the cells. */
static long sweep_endpoint(void *map, __u32 *id, struct known_endpoint *known, void *unused)
{
	if (known->hash && elapsed(known->used_ns, swept_ns) > LINGER_NS)
		bpf_map_delete_elem(map, id);
	return 0;
}

static long sweep_serving(void *map, __u32 *thread, struct serving *serving, const __u64 *now_ns)
{
	if (serving->requests <= 0 && elapsed(serving->used_ns, *now_ns) > LINGER_NS / 5)
		bpf_map_delete_elem(map, thread);
	return 0;
}

static long sweep_chains(void *map, __u32 *process, struct recent_chains *recent,
			 const __u64 *now_ns)
{
	if (recent->used_ns && elapsed(recent->used_ns, *now_ns) > LINGER_NS)
		bpf_map_delete_elem(map, process);
	return 0;
}

/* Run by the tracer each second, and at the end of an interval. */
SEC("raw_tp")
int net_sweep(void *context)
{
	__u64 now_ns = bpf_ktime_get_ns();

	bpf_for_each_map_elem(&net_sockets, sweep_socket, &now_ns, 0);
	bpf_for_each_map_elem(&net_endpoints, sweep_endpoint, NULL, 0);
	bpf_for_each_map_elem(&net_serving, sweep_serving, &now_ns, 0);
	bpf_for_each_map_elem(&net_chains, sweep_chains, &now_ns, 0);
	swept_ns = now_ns;
	return 0;
}
