/*
 * Finds the calls that a request has waited for, in any kind of server. A call that ends is left
 * in its process's list. If the process starts another call soon after, that one takes it along,
 * and they become a chain; if it answers a request soon after, the chain was for that request.
 * So each call counts at most once, and one that merely stays open beside requests never does.
 */
#pragma once

#include "bpf/net_sockets.h"

#define RECENT_CHAINS 8
/* Room for another thread to be woken on a busy machine. A long call is allowed a quarter of
 * itself. */
#define SOON_NS 5000000

/* For what must not be taken for chance. */
#define AT_ONCE_NS 1000000

struct recent_chains {
	struct chain chains[RECENT_CHAINS];
	__u64 next;
	__u64 used_ns;
};

/* By process id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct recent_chains);
} net_chains SEC(".maps");

static const struct recent_chains no_chains;

/* With more peers than fit, the one that took least is left unexplained. */
__noinline int net_extend_chain(struct socket_state *state, __u64 began_ns, __u64 ended_ns)
{
	if (!state || !settings.follows_requests)
		return 0;

	struct chain *chain = &state->chain;
	__u64 spent_ns = elapsed_in_trace(began_ns, ended_ns), least_ns = spent_ns;

	chain->last_began_ns = began_ns;
#pragma unroll
	for (int i = 0; i < CHAIN_PEERS; i++) {
		if (chain->peers[i] == state->endpoint) {
			chain->spent_ns[i] += spent_ns;
			return 0;
		}
		least_ns = chain->spent_ns[i] < least_ns ? chain->spent_ns[i] : least_ns;
	}
#pragma unroll
	for (int i = 0; i < CHAIN_PEERS; i++) {
		if (chain->spent_ns[i] == least_ns) {
			chain->peers[i] = state->endpoint;
			chain->spent_ns[i] = spent_ns;
			return 0;
		}
	}
	return 0;
}

/* Moves the socket's chain to the list of the process that made the call. */
__noinline int net_leave_chain(struct socket_state *state, __u64 now_ns)
{
	if (!state || !settings.follows_requests)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	__u32 process = state->process_id;
	struct recent_chains *recent = bpf_map_lookup_elem(&net_chains, &process);

	if (!recent) {
		bpf_map_update_elem(&net_chains, &process, &no_chains, BPF_NOEXIST);
		recent = bpf_map_lookup_elem(&net_chains, &process);
	}
	if (recent) {
		state->chain.ended_ns = now_ns;
		state->chain.thread = task->pid;
		state->chain.thread_sleeps = task->nvcsw;
		recent->used_ns = now_ns;
		recent->chains[__sync_fetch_and_add(&recent->next, 1) % RECENT_CHAINS] =
			state->chain;
	} else {
		count_loss(LOSS_MAP_FULL);
	}
	state->chain = (struct chain){};
	return 0;
}

/* 0 if it cannot have led to what the running thread does now; the likeliest has the most. */
__noinline __u64 net_rate_chain(const struct chain *chain, __u64 since_ns, __u64 now_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!chain || !chain->ended_ns || chain->last_began_ns < since_ns)
		return 0;

	__u64 pause_ns = elapsed(chain->ended_ns, now_ns);
	bool is_own = chain->thread == (__u32)task->pid;

	/* A thread that has not slept since may have been working on the reply for long. */
	if (pause_ns > SOON_NS + elapsed(chain->last_began_ns, chain->ended_ns) / 4 &&
	    !(is_own && chain->thread_sleeps == task->nvcsw))
		return 0;
	return chain->ended_ns + (is_own ? SOON_NS : 0);
}

/* Takes a chain whose last call began after `since_ns` into the socket. Returns false if none is.
 */
__noinline int net_take_chain(struct socket_state *state, __u64 since_ns, __u64 now_ns)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	struct recent_chains *recent =
		settings.follows_requests ? bpf_map_lookup_elem(&net_chains, &process) : NULL;
	__u64 best = 0;

	if (!state || !recent || recent->used_ns < since_ns)
		return false;
#pragma unroll
	for (__u64 i = 0; i < RECENT_CHAINS; i++) {
		__u64 rating = recent->chains[i].ended_ns
				       ? net_rate_chain(&recent->chains[i], since_ns, now_ns)
				       : 0;

		if (rating && rating * RECENT_CHAINS + i > best)
			best = rating * RECENT_CHAINS + i;
	}

	struct chain *chain = &recent->chains[best % RECENT_CHAINS];

	if (!best || !__sync_lock_test_and_set(&chain->ended_ns, 0))
		return false;
	state->chain = *chain;
	return true;
}

static __always_inline void note_origin(struct socket_state *state)
{
	__u32 thread = bpf_get_current_pid_tgid();
	const struct serving *serving =
		settings.follows_requests ? bpf_map_lookup_elem(&net_serving, &thread) : NULL;

	if (serving && serving->requests > 0 && !state->chain.origin)
		state->chain.origin = serving->last_sock;
}

/*
 * On a multiplexed connection, requests and answers can alternate so evenly that each answer seems
 * to be for the last request. It shows when an answer follows at once on a call that an earlier
 * request of the same connection has started.
 */
__noinline int net_check_outlasting(struct socket_state *state, struct chain *chain, __u64 began_ns,
				    __u64 now_ns)
{
	if (!state || !chain || chain->origin != state->sock || !chain->ended_ns ||
	    chain->last_began_ns >= began_ns || elapsed(chain->ended_ns, now_ns) > AT_ONCE_NS)
		return false;
	chain->origin = 0;
	if (!state->is_out_of_turn)
		add_total(state, NET_OUT_OF_TURN, 1);
	state->is_out_of_turn = true;
	add_total(state, NET_TOTAL_COUNT, elapsed_in_trace(chain->last_began_ns, began_ns));
#pragma unroll
	for (int i = 0; i < CHAIN_PEERS; i++)
		if (chain->spent_ns[i])
			net_add_to_histogram(state, chain->peers[i], EXCHANGE_OUTLASTED,
					     chain->spent_ns[i], 0);
	return true;
}

/* The running thread answers a request that began then. */
__noinline int net_credit_chain(struct socket_state *state, __u64 began_ns, __u64 now_ns)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	struct recent_chains *recent =
		settings.follows_requests ? bpf_map_lookup_elem(&net_chains, &process) : NULL;

	if (!state || !recent)
		return 0;
	if (!net_take_chain(state, began_ns, now_ns))
		return net_check_outlasting(state,
					    &recent->chains[(recent->next - 1) % RECENT_CHAINS],
					    began_ns, now_ns);

	const struct chain *chain = &state->chain;
	__u64 request_ns = elapsed_in_trace(began_ns, now_ns), chain_ns = 1;

#pragma unroll
	for (int i = 0; i < CHAIN_PEERS; i++)
		chain_ns += chain->spent_ns[i];

	/* A chain can reach back before the request, if it took along a call that was not its own.
	 */
	__u64 share = chain_ns > request_ns ? request_ns * 1024 / chain_ns : 1024;

#pragma unroll
	for (int i = 0; i < CHAIN_PEERS; i++)
		net_add_to_endpoint(state, chain->peers[i], NET_FOR_REQUESTS_NS,
				    chain->spent_ns[i] * share / 1024);
	return 0;
}
