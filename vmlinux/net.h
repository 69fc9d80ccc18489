/* The kernel's sockets, as in kernel.h. */
#pragma once

#include "vmlinux/kernel.h"

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define MSG_PEEK 0x2
#define MSG_ERRQUEUE 0x2000
#define RCV_SHUTDOWN 1
#define SHUTDOWN_MASK 3
#define EADDRNOTAVAIL 99
#define ECONNREFUSED 111
#define ECANCELED 125

#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_SYN_RECV 3
#define TCP_FIN_WAIT1 4
#define TCP_CLOSE 7
#define TCP_CLOSE_WAIT 8
#define TCP_LAST_ACK 9
#define TCP_LISTEN 10

enum sock_flags {
	SOCK_DONE = 1
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct {
		struct net *net;
	} skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	unsigned long skc_flags;
};

struct wait_queue_entry {
	void *private;
	struct list_head entry;
};

struct socket_wq {
	struct {
		struct list_head head;
	} wait;
};

struct sock {
	struct sock_common __sk_common;
	struct {
		__u32 qlen;
	} sk_receive_queue;
	struct {
		int counter;
	} sk_drops;
	struct socket_wq *sk_wq;
	struct socket *sk_socket;
	struct {
		struct cgroup *cgroup;
	} sk_cgrp_data;
	int sk_err;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	struct pid *sk_peer_pid;
	__u16 sk_protocol, sk_type;
	__u8 sk_shutdown;
};

struct inet_connection_sock {
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock {
	struct inet_connection_sock inet_conn;
	__u64 bytes_sent, bytes_retrans, bytes_received;
	__u32 write_seq, snd_nxt, snd_una, snd_wl1, rcv_nxt, copied_seq;
	__u32 segs_out, data_segs_in, data_segs_out;
	__u32 lsndtime, mss_cache;
	__u8 nonagle : 4;
	struct {
		struct {
			__u32 v;
		} s[3];
	} rtt_min;
};

struct unix_address {
	struct {
		struct {
			int counter;
		} refs;
	} refcnt;
	int len;
	struct {
		char sun_path[108];
	} name[0];
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct pid___with_tasks {
	struct hlist_head tasks[1];
};

struct task_struct___with_links {
	struct hlist_node pid_links[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
	struct sock *peer;
};

struct unix_stream_read_state {
	struct socket *socket;
	int flags;
};

struct sk_buff {
	unsigned int len;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

/* Two numbers of 32 bits before Linux 6.8, and two of 16 since. */
struct local_ports {
	__u32 range;
};

struct local_ports___two_words {
	int range[2];
};

struct net___with_ports {
	struct {
		struct local_ports ip_local_ports;
	} ipv4;
};

struct trace_event_raw_sock_msg_length {
	void *sk;
	int ret;
	int flags;
};

#pragma clang attribute pop
