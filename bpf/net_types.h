/* What the network probe and user space agree on. */
#pragma once

#include "bpf/events.h"
#include "bpf/net_kinds.h"

/* A CELL_OF_NET cell has an endpoint's id as its number, and in these bits its kind. */
#define CELL_NET_KIND_MASK 7
/* Its counts are the sums of enum net_total, and its total is the time of late pieces. */
#define CELL_NET_TOTALS EXCHANGE_KIND_COUNT
_Static_assert(NET_TOTAL_COUNT == BAND_BUCKETS, "the totals are one cell");

#define DNS_PORT 53
#define DNS_MESSAGE_SIZE 512
#define UNIX_PATH_SIZE 108

/* A listener, or a peer. */
struct endpoint {
	__u8 protocol;
	__u8 is_listener;
	__u16 port;
	__u32 path_size;
	/* The network namespace or the socket's file, where the address alone says too little. */
	__u64 place;
	union {
		__u32 address[4]; /* IPv6, with IPv4 mapped into it */
		char path[UNIX_PATH_SIZE];
		__u64 words[14];
	};
};
_Static_assert(sizeof(struct endpoint) == 128, "shared with BPF");

struct known_endpoint {
	struct endpoint endpoint;
	__u64 hash;
	__u64 used_ns;
	/* Of cgroup v2: the listener's, or the peer's if that is on this machine; else 0. */
	__u64 cgroup_id;
	/* Whose listener it is, while it listens. */
	enum tag target;
	/* The ephemeral ports, once a connect has found none free. */
	__u16 lowest_port, highest_port;
};

/* Where the arguments of a system call have its bytes. */
enum message_shape {
	MESSAGE_UNKNOWN,
	MESSAGE_BUFFER,
	MESSAGE_BUFFER_AND_ADDRESS,
	MESSAGE_VECTOR,
	MESSAGE_HEADER,
	MESSAGE_HEADERS,
};

struct listener_event {
	struct event header;
	struct thread_identity thread;
	__u32 endpoint;
	__u32 backlog;
	__u32 queue_max;
	__u32 drops;
	__u64 queued; /* only at the end of an interval */
};

struct slow_exchange_event {
	struct event header;
	struct thread_identity thread;
	__u64 duration_ns;
	__u64 endpoint;
};

/* At the time that it was sent, or arrived. */
struct dns_event {
	struct event header;
	struct thread_identity thread;
	__u32 server[4];
	__u32 is_reply;
	__u32 size;
	__u8 message[DNS_MESSAGE_SIZE];
};
