#include "diagnosis/holders.h"

#include <arpa/inet.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "diagnosis/frame_names.h"
#include "diagnosis/thread_time.h"
#include "diagnosis/wait_site.h"

#define WAITING_PERCENT 40
#define RUNNING_PERCENT 10

/* All links of one waiter that have the same party, in the same function. */
struct candidate {
	const struct link *largest;
	uint64_t held_ns, count;
	bool is_owner;
	ARRAY(const struct link *) links;
};

struct candidate_key {
	const char *function;
	uint32_t kind, tid;
	char comm[16];
};

/* In a convoy most waits are ended by another waiter, which had the lock only for a moment. */
static uint64_t weight_of(const struct link *link)
{
	return link->party.kind == PARTY_OWN ? link->held_ns : link->total_ns;
}

static void add_candidates(struct table *candidates, const struct code *code,
			   const struct table *links, const struct stack_count *waiter,
			   bool is_owner)
{
	table_for_each(struct link, link, links) {
		if (link->party.kind >= PARTY_TIMER && link->party.kind != PARTY_ENDED)
			continue;
		if (!stacks_have_same_frames(link->waiter, waiter))
			continue;

		struct candidate_key key = { wait_site_name(code, link->stack), link->party.kind,
					     link->party.tid, "" };

		if (link->party.kind != PARTY_OWN)
			memcpy(key.comm, link->party.comm, sizeof(key.comm));

		struct candidate *candidate =
			table_find_or_add(candidates, &key, sizeof(key), sizeof(*candidate));

		if (!candidate->largest || weight_of(link) > weight_of(candidate->largest))
			candidate->largest = link;
		/* All who wait for one owner do so at the same time. */
		candidate->held_ns = is_owner ? weight_of(candidate->largest)
					      : candidate->held_ns + weight_of(link);
		candidate->count = is_owner ? 1 : candidate->count + link->count;
		candidate->is_owner = is_owner;
		*array_add(&candidate->links) = link;
	}
}

static uint32_t mark_of(const struct net_endpoint *peer)
{
	unsigned char bytes[sizeof(struct in6_addr)] = {};

	if (inet_pton(AF_INET, peer->address, bytes + sizeof(bytes) - sizeof(struct in_addr)) !=
		    1 &&
	    inet_pton(AF_INET6, peer->address, bytes) != 1)
		return 0;
	return peer_mark(peer->id.port, bytes + sizeof(bytes) - 2);
}

/* Unix sockets all have the mark 0. */
static const struct net_endpoint *peer_with(const struct net *net, uint32_t mark)
{
	const struct net_endpoint *slowest = NULL;

	table_for_each(struct net_endpoint, peer, &net->peers)
		if (mark_of(peer) == mark &&
		    (!slowest || endpoint_time_ns(peer) > endpoint_time_ns(slowest)))
			slowest = peer;
	return slowest;
}

static void find_wait(struct holder *holder, const struct traced_target *target,
		      const struct candidate *candidate)
{
	cleanup(table_clear) struct table places = {};
	struct meanwhile longest = {};
	uint64_t all_ns = 0, held_ns = 0;

	array_for_each(link, &candidate->links) {
		held_ns += (*link)->held_ns;
		list_for_each(wait, (*link)->meanwhile) {
			struct meanwhile *sum = table_find_or_add(
				&places, wait->stack->frames,
				wait->stack->depth * sizeof(*wait->stack->frames), sizeof(*sum));

			*sum = (struct meanwhile){ wait->stack, wait->peer,
						   sum->total_ns + wait->total_ns, NULL };
			all_ns += wait->total_ns;
			if (sum->total_ns > longest.total_ns)
				longest = *sum;
		}
	}
	holder->is_running =
		holder->party.kind == PARTY_OWN && !reaches(all_ns, held_ns, RUNNING_PERCENT);
	/* An owner is seen at one moment, in whatever wait it has just begun. */
	if (!longest.stack || (!candidate->is_owner && !reaches(all_ns, held_ns, WAITING_PERCENT)))
		return;
	holder->is_running = false;
	holder->wait = longest.stack;
	if (longest.stack->facts & WAIT_ON_CLIENT_SOCKET)
		holder->peer = peer_with(&target->net, longest.peer);
}

static bool find_holder(struct holder *holder, const struct code *code,
			const struct traced_target *target, const struct stack_count *waiter)
{
	cleanup(table_clear) struct table candidates = {};
	const struct candidate *best = NULL;

	add_candidates(&candidates, code, &target->links.wakers, waiter, false);
	add_candidates(&candidates, code, &target->links.owners, waiter, true);
	table_for_each(struct candidate, candidate, &candidates)
		if (candidate->held_ns > (best ? best->held_ns : 0))
			best = candidate;
	if (best) {
		*holder = (struct holder){ .party = best->largest->party,
					   .release = best->largest->stack->depth
							      ? best->largest->stack
							      : NULL,
					   .average_ns = scaled(best->held_ns, 1, best->count),
					   .is_owner = best->is_owner };
		find_wait(holder, target, best);
	}
	table_for_each(struct candidate, candidate, &candidates)
		array_free(&candidate->links);
	return best;
}

static bool are_in_one_package(const char *function, const char *other)
{
	const char *last = strrchr(function, '/') ?: function;

	return other && strncmp(function, other, last - function + strcspn(last, ".") + 1) == 0;
}

/* A holder that is parked. The program's other packages have mutexes of their own. */
static void find_parked_holder(struct holder *holder, const struct code *code,
			       const struct profile *parked, const char *waiting_function)
{
	table_for_each(struct stack_count, stack, &parked->stacks) {
		if (!stack->holding_frames ||
		    (holder->wait && stack->count <= holder->wait->count) ||
		    goroutine_wait_of(code, stack).reason == PARKED_MUTEX)
			continue;
		for (size_t i = 0; i < MIN(stack->depth, 64); i++) {
			const char *name = code_frame(code, stack->frames[i])->name;

			if (stack->holding_frames >> i & 1 && name &&
			    are_in_one_package(name, waiting_function)) {
				holder->wait = stack;
				holder->function = name;
			}
		}
	}
}

/* Unlock() may wake an idle thread for the next goroutine, and so shows where it is called. */
static void find_unlocker(struct holder *holder, const struct code *code, const struct links *links)
{
	uint64_t most_wakes = 0;

	table_for_each(struct link, link, &links->wakers) {
		if (link->count <= most_wakes ||
		    !in_program(code, link->stack,
				NAMES("*sync.(?Mutex).unlockSlow", "sync.(?RWMutex).*nlock*")))
			continue;
		holder->release = link->stack;
		holder->function = goroutine_wait_of(code, link->stack).function;
		most_wakes = link->count;
	}
}

static bool find_go_holder(struct holder *holder, const struct trace *trace,
			   const struct traced_target *target, const struct stack_count *waiter)
{
	const struct code *code = &trace->code;

	*holder = (struct holder){ .is_guess = true };
	find_parked_holder(holder, code, &target->goroutines,
			   goroutine_wait_of(code, waiter).function);
	if (!holder->wait)
		find_unlocker(holder, code, &target->links);
	if (holder->wait && goroutine_wait_of(code, holder->wait).reason == PARKED_NETWORK) {
		endpoint_list peers = net_sorted(&target->net.peers);

		holder->peer = peers.count ? peers.items[0] : NULL;
		array_free(&peers);
	}
	return holder->function;
}

struct holder_chain holder_chain_of(const struct trace *trace, const struct traced_target *target,
				    const struct stack_count *waiter)
{
	struct holder_chain chain = {};
	const struct stack_count *first = waiter;

	if (waiter && is_of_goroutine(waiter)) {
		chain.length = find_go_holder(chain.holders, trace, target, waiter);
		return chain;
	}
	while (waiter && chain.length < MAX_HOLDERS &&
	       find_holder(&chain.holders[chain.length], &trace->code, target, waiter)) {
		const struct stack_count *next = chain.holders[chain.length++].wait;

		if (!next || stacks_have_same_frames(next, first) ||
		    stacks_have_same_frames(next, waiter) ||
		    !(next->facts & (WAIT_IN_FUTEX | WAIT_ON_FILE_LOCK | WAIT_ON_KERNEL_LOCK)))
			break;
		waiter = next;
	}
	return chain;
}
