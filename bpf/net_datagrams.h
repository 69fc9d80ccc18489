/*
 * UDP: follows where a socket sends to, and hands DNS messages to user space. No tracepoint has
 * their bytes, so they are read where the running system call has them.
 */
#pragma once

#include "bpf/arch.h"
#include "bpf/net_exchanges.h"

/* The resolvers send two queries at once. */
#define MAX_BATCHED_QUERIES 4

/* As a 64-bit program has them. */
struct user_vector {
	__u64 base, size;
};

struct user_message {
	__u64 name, name_size, vectors, vector_count, control, control_size, flags, sent;
};

struct user_address {
	__u16 family;
	__be16 port;
	__u32 ipv4;
	__u32 ipv6[4];
};

struct datagram {
	__u64 bytes, size;
	__u64 address; /* or 0 */
};

/* Returns how many the running call has; `index` counts among them. */
__noinline int net_find_datagram(struct datagram *datagram, __u32 index)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 number = (__u32)call_number(user_registers(task)), arguments[3];
	struct user_message message = {};
	struct user_vector vector = {};

	barrier_var(number);
	if (!datagram || number >= MAX_SHAPED_CALL || call_abi(task) != ABI_NATIVE)
		return 0;
	read_arguments(task, arguments);

	__u8 shape = settings.message_shapes[number];

	message.vectors = arguments[1];
	if (shape == MESSAGE_HEADER || shape == MESSAGE_HEADERS)
		bpf_probe_read_user(&message, sizeof(message) - sizeof(message.sent),
				    (void *)arguments[1] + index * sizeof(message));
	if (shape == MESSAGE_BUFFER_AND_ADDRESS)
		message.name = fifth_argument(task);
	if (shape >= MESSAGE_VECTOR)
		bpf_probe_read_user(&vector, sizeof(vector), (void *)message.vectors);
	else
		vector = (struct user_vector){ arguments[1], arguments[2] };
	*datagram = (struct datagram){ vector.base, vector.size, message.name };
	return shape == MESSAGE_HEADERS ? (__u32)arguments[2] : shape != MESSAGE_UNKNOWN;
}

__noinline int net_send_dns(const struct socket_state *state, const struct datagram *datagram,
			    __u64 time_ns, bool is_reply)
{
	const struct known_endpoint *server = state ? endpoint_with_id(state->endpoint) : NULL;

	if (!state || !server || !datagram || !live.tracing)
		return 0;

	struct dns_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);
	__u64 size = datagram->size;

	if (!event) {
		count_loss(LOSS_RING_FULL);
		return 0;
	}
	event->header = (struct event){ EVENT_DNS, sizeof(*event), time_ns };
	identify_thread(&event->thread, bpf_get_current_task_btf(), state->target);
	event->is_reply = is_reply;
	__builtin_memcpy(event->server, server->endpoint.address, sizeof(event->server));
	barrier_var(size);
	if (size > DNS_MESSAGE_SIZE)
		size = DNS_MESSAGE_SIZE;
	barrier_var(size);
	event->size = bpf_probe_read_user(event->message, size, (void *)datagram->bytes) ? 0 : size;
	bpf_ringbuf_submit(event, ring_wakeup(0, false));
	return 0;
}

/* A socket that is not connected counts only while it talks to a name server. */
__noinline int net_follow_destination(struct socket_state *state, __u64 user_address)
{
	struct endpoint endpoint = { .protocol = PROTOCOL_UDP };
	struct user_address given = {};

	if (!state)
		return 0;
	describe_inet(&endpoint, sock_of(state), false);
	if (!endpoint.port && user_address) {
		bpf_probe_read_user(&given, offsetof(struct user_address, ipv6),
				    (void *)user_address);
		endpoint.port = given.port == bpf_htons(DNS_PORT) ? DNS_PORT : 0;
		endpoint.words[0] = 0;
		endpoint.address[2] = MAPPED_IPV4;
		endpoint.address[3] = given.ipv4;
		if (given.family == AF_INET6)
			bpf_probe_read_user(endpoint.address, sizeof(endpoint.address),
					    (void *)user_address +
						    offsetof(struct user_address, ipv6));
		place_if_local(&endpoint, sock_of(state));
	}

	__u32 destination =
		endpoint.port ? mix(endpoint.words[0], endpoint.words[1]) << 16 | endpoint.port : 0;

	if (destination == state->destination)
		return 0;
	net_settle(state, false);
	state->destination = destination;
	state->endpoint = destination ? net_endpoint_id(&endpoint, true) : 0;
	state->role = destination ? SOCKET_CONNECTED : SOCKET_IGNORED;
	return 0;
}

static __always_inline bool asks_name_server(const struct socket_state *state)
{
	return (__u16)state->destination == DNS_PORT;
}

__noinline int net_datagram_sent(struct socket_state *state)
{
	struct datagram datagram = {};

	if (!state)
		return 0;

	__u32 index = state->messages_sent_ahead % MAX_BATCHED_QUERIES;
	__u32 count = net_find_datagram(&datagram, index);

	/* Nothing but the order tells which message of a sendmmsg() this is. */
	state->messages_sent_ahead = index + 1 < count ? index + 1 : 0;
	net_follow_destination(state, count ? datagram.address : 0);
	if (count && count <= MAX_BATCHED_QUERIES && asks_name_server(state))
		net_send_dns(state, &datagram, bpf_ktime_get_ns(), false);
	return 0;
}

__noinline int net_datagram_received(struct socket_state *state, __u64 size)
{
	struct datagram datagram = {};

	if (state && asks_name_server(state) && net_find_datagram(&datagram, 0) == 1) {
		datagram.size = size;
		net_send_dns(state, &datagram, state->arrived_ns ?: bpf_ktime_get_ns(), true);
	}
	return 0;
}
