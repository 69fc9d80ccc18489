/*
 * Describes listeners and peers, and gives each an id that fits a cell's key. User space looks
 * the ids up, so an endpoint stays for a while after its last socket has gone.
 */
#pragma once

#include "bpf/net_types.h"
#include "bpf/scope.h"
#include "vmlinux/net.h"

#include <bpf/bpf_endian.h>

#define MAPPED_IPV4 bpf_htonl(0xffff)
/* The first that is tried fits the key of a quick cell. */
#define ID_ATTEMPTS 3

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct known_endpoint);
} net_endpoints SEC(".maps");

static const struct known_endpoint no_endpoint;

static __always_inline struct known_endpoint *endpoint_with_id(__u32 id)
{
	return bpf_map_lookup_elem(&net_endpoints, &id);
}

static __always_inline __u32 id_of_attempt(__u64 hash, int attempt)
{
	return attempt ? (__u32)(hash >> attempt * 16) >> 1 | 1 << 15 : (hash & 0x7fff) ?: 1;
}

/* Returns 0 if it has none, and is not to get one or finds no room. */
__noinline __u32 net_endpoint_id(const struct endpoint *endpoint, bool may_add)
{
	__u64 hash = 0;

	if (!endpoint)
		return 0;
#pragma unroll
	for (__u32 i = 0; i < sizeof(*endpoint) / sizeof(hash); i++)
		hash = mix(hash, ((const __u64 *)endpoint)[i]);
	hash |= 1ULL << 63;

#pragma unroll
	for (int attempt = 0; attempt < ID_ATTEMPTS; attempt++) {
		struct known_endpoint *known = endpoint_with_id(id_of_attempt(hash, attempt));

		if (known && known->hash == hash) {
			known->used_ns = may_add ? bpf_ktime_get_ns() : known->used_ns;
			return id_of_attempt(hash, attempt);
		}
	}
#pragma unroll
	for (int attempt = 0; attempt < ID_ATTEMPTS; attempt++) {
		__u32 id = id_of_attempt(hash, attempt);
		struct known_endpoint *known;

		if (may_add &&
		    !bpf_map_update_elem(&net_endpoints, &id, &no_endpoint, BPF_NOEXIST) &&
		    (known = endpoint_with_id(id))) {
			known->used_ns = bpf_ktime_get_ns();
			known->endpoint = *endpoint;
			known->hash = hash;
			return id;
		}
	}
	return 0;
}

static __always_inline bool is_ipv4(const struct endpoint *endpoint)
{
	return !endpoint->words[0] && endpoint->address[2] == MAPPED_IPV4;
}

static __always_inline void place_if_local(struct endpoint *endpoint, struct sock *sock)
{
	bool is_loopback = is_ipv4(endpoint) ? bpf_ntohl(endpoint->address[3]) >> 24 == 127
					     : !endpoint->words[0] && !endpoint->address[2];

	endpoint->place = endpoint->is_listener || is_loopback
				  ? (__u64)BPF_CORE_READ(sock, __sk_common.skc_net.net)
				  : 0;
}

/* Fills in the port and the address of one end. The protocol and `is_listener` must be set. */
static __always_inline void describe_inet(struct endpoint *endpoint, struct sock *sock,
					  bool is_own_end)
{
	struct sock_common *common = &sock->__sk_common;

	endpoint->port = is_own_end ? BPF_CORE_READ(common, skc_num)
				    : bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	if (BPF_CORE_READ(common, skc_family) == AF_INET) {
		endpoint->address[2] = MAPPED_IPV4;
		endpoint->address[3] = is_own_end ? BPF_CORE_READ(common, skc_rcv_saddr)
						  : BPF_CORE_READ(common, skc_daddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr) && is_own_end) {
		bpf_core_read(endpoint->address, sizeof(endpoint->address),
			      &common->skc_v6_rcv_saddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(endpoint->address, sizeof(endpoint->address), &common->skc_v6_daddr);
	}
	place_if_local(endpoint, sock);
}

/* `bound` is a socket that has the address: a listener, or one that was accepted from it. */
static __always_inline void describe_unix(struct endpoint *endpoint, struct unix_sock *bound)
{
	struct unix_address *address = BPF_CORE_READ(bound, addr);
	__u64 size = BPF_CORE_READ(address, len) - sizeof(short);

	barrier_var(size);
	if (size > UNIX_PATH_SIZE)
		size = UNIX_PATH_SIZE;
	barrier_var(size);
	endpoint->path_size = size;
	bpf_probe_read_kernel(endpoint->path, size,
			      (void *)address + bpf_core_field_offset(address->name) +
				      sizeof(short));
	endpoint->place =
		(__u64)BPF_CORE_READ(bound, path.dentry)
			?: (__u64)BPF_CORE_READ((struct sock *)bound, __sk_common.skc_net.net);
}

static __always_inline __u64 cgroup_of_socket(struct sock *sock)
{
	return bpf_core_field_exists(sock->sk_cgrp_data.cgroup)
		       ? BPF_CORE_READ(sock, sk_cgrp_data.cgroup, kn, id)
		       : 0;
}

/* The known listener that a TCP socket was accepted from, or 0. */
__noinline __u32 net_find_listener(__u64 sock)
{
	struct endpoint endpoint = { .protocol = PROTOCOL_TCP, .is_listener = true };

	describe_inet(&endpoint, (void *)sock, true);

	__u32 id = net_endpoint_id(&endpoint, false);

	if (!id && is_ipv4(&endpoint)) {
		endpoint.address[3] = 0;
		id = net_endpoint_id(&endpoint, false);
	}
	endpoint.words[0] = endpoint.words[1] = 0;
	return id ?: net_endpoint_id(&endpoint, false);
}

/* If this socket, which may be anybody's, is the far end of a peer, notes whose it is. */
__noinline int net_name_peer(__u64 sock, __u32 protocol, __u64 cgroup_id)
{
	struct endpoint endpoint = { .protocol = protocol };

	if (protocol == PROTOCOL_UNIX)
		describe_unix(&endpoint, (void *)sock);
	else
		describe_inet(&endpoint, (void *)sock, true);

	struct known_endpoint *known = endpoint_with_id(net_endpoint_id(&endpoint, false));

	if (known)
		known->cgroup_id = cgroup_id;
	return 0;
}

/* A Unix socket knows the process that listens, so its name need not wait for a search. */
__noinline int net_name_unix_peer(__u64 sock, __u32 id)
{
	struct known_endpoint *known = endpoint_with_id(id);
	struct pid___with_tasks *pid = (void *)BPF_CORE_READ((struct sock *)sock, sk_peer_pid);
	void *link = BPF_CORE_READ(pid, tasks[0].first);
	struct task_struct *task =
		link - bpf_core_field_offset(struct task_struct___with_links, pid_links);

	if (known && link && !known->cgroup_id)
		known->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	return 0;
}

static __always_inline void note_port_range(__u32 id, struct sock *sock)
{
	struct known_endpoint *known = endpoint_with_id(id);
	struct net___with_ports *net = (void *)BPF_CORE_READ(sock, __sk_common.skc_net.net);
	void *ports = (void *)net + bpf_core_field_offset(net->ipv4.ip_local_ports);

	if (known && bpf_core_field_exists(struct local_ports, range)) {
		__u32 range = BPF_CORE_READ((struct local_ports *)ports, range);

		known->lowest_port = range;
		known->highest_port = range >> 16;
	} else if (known && bpf_core_field_exists(struct local_ports___two_words, range)) {
		known->lowest_port =
			BPF_CORE_READ((struct local_ports___two_words *)ports, range[0]);
		known->highest_port =
			BPF_CORE_READ((struct local_ports___two_words *)ports, range[1]);
	}
}
