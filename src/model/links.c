#include "model/links.h"

#include "stream/reader.h"

struct link_key {
	const struct stack_count *waiter, *stack;
	uint64_t waiter_tid;
	struct record_party party;
};

static struct record_party sound_party(const struct record_party *given)
{
	struct record_party party = { given->kind, given->pid, given->tid, given->end, "", "" };

	memcpy(party.comm, given->comm, strnlen(given->comm, sizeof(party.comm) - 1));
	memcpy(party.container, given->container,
	       strnlen(given->container, sizeof(party.container) - 1));
	return party;
}

static void add_meanwhile(struct links *links, struct link *link, const struct link_record *facts,
			  const uint32_t *frames, size_t depth)
{
	const struct stack_count *stack =
		profile_add_stack(&links->stacks,
				  &(struct stack_count){ .comm = link->party.comm,
							 .frames = frames,
							 .depth = depth,
							 .facts = facts->meanwhile_facts },
				  facts->meanwhile_end);
	const uintptr_t key[] = { (uintptr_t)link, (uintptr_t)stack, facts->meanwhile_peer };
	struct meanwhile *wait =
		table_find_or_add(&links->meanwhile, key, sizeof(key), sizeof(*wait));

	if (!wait->stack) {
		*wait = (struct meanwhile){ stack, facts->meanwhile_peer, 0, link->meanwhile };
		link->meanwhile = wait;
	}
	wait->total_ns += facts->meanwhile_ns;
}

bool links_add(struct links *links, struct profile *waits, const struct record *record)
{
	const struct link_record *facts = record_body(record);
	bool is_owner = record->type == RECORD_LOCK_OWNER;
	size_t size, two_depths = (size_t)facts->waiter_depth + facts->party_depth;
	const uint32_t *frames = record_tail(record, &size);
	size_t depth = size / sizeof(*frames);

	if (two_depths > depth || facts->party.kind >= PARTY_KIND_COUNT)
		return false;

	struct stack_count *waiter =
		profile_add_stack(waits,
				  &(struct stack_count){ .comm = facts->waiter.thread.comm,
							 .frames = frames,
							 .depth = facts->waiter_depth,
							 .facts = facts->facts },
				  facts->waiter.end);
	struct link_key key = { waiter, NULL, is_owner ? facts->waiter.thread.tid : 0,
				sound_party(&facts->party) };

	key.stack = profile_add_stack(&links->stacks,
				      &(struct stack_count){ .comm = party_comm(&key.party),
							     .frames = frames + facts->waiter_depth,
							     .depth = facts->party_depth },
				      facts->party.end);

	struct link **first = is_owner ? &waiter->owners : &waiter->wakers;
	struct link *link = table_find_or_add(is_owner ? &links->owners : &links->wakers, &key,
					      sizeof(key), sizeof(*link));

	if (!link->waiter) {
		*link = (struct link){ waiter, key.waiter_tid, key.party, key.stack,
				       .next = *first };
		*first = link;
	}
	link->total_ns += facts->total_ns;
	link->count += facts->count;
	link->held_ns += facts->held_ns;
	link->handoffs += facts->handoffs;
	if (facts->meanwhile_ns)
		add_meanwhile(links, link, facts, frames + two_depths, depth - two_depths);
	return true;
}

/* A wait that began in an earlier interval has all of its time in its link. */
void links_finish(const struct profile *waits)
{
	table_for_each(struct stack_count, stack, &waits->stacks) {
		unsigned __int128 sum_ns = 0;

		list_for_each(link, stack->wakers)
			sum_ns += link->total_ns;
		for (struct link *link = stack->wakers; link && sum_ns > stack->count;
		     link = link->next)
			link->total_ns = (unsigned __int128)link->total_ns * stack->count / sum_ns;
	}
}

void links_clear(struct links *links)
{
	table_clear(&links->wakers);
	table_clear(&links->owners);
	table_clear(&links->meanwhile);
	profile_clear(&links->stacks);
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->total_ns, a->total_ns)
		       ?: memcmp(&a->party, &b->party, sizeof(a->party));
}

link_list links_sorted(const struct link *first)
{
	link_list list = {};

	list_for_each(link, first)
		*array_add(&list) = link;
	array_sort(&list, compare_links);
	return list;
}

const char *party_comm(const struct record_party *party)
{
	static const char *const words[PARTY_KIND_COUNT] = {
		[PARTY_OWN] = "[unnamed]",     [PARTY_CONTAINER] = "[container]",
		[PARTY_HOST] = "[host]",       [PARTY_KERNEL_THREAD] = "[kernel]",
		[PARTY_TIMER] = "[timer]",     [PARTY_DISK] = "[disk]",
		[PARTY_NETWORK] = "[network]", [PARTY_INTERRUPT] = "[interrupt]",
		[PARTY_ENDED] = "[ended]",
	};

	return *party->comm	   ? party->comm
	       : *party->container ? party->container
				   : words[party->kind];
}

char *party_title(const struct record_party *party)
{
	if (!*party->comm || party->kind == PARTY_OWN)
		return must_copy_string(party_comm(party));
	if (party->kind == PARTY_CONTAINER)
		return must_format("%s in the container %s", party->comm, party->container);
	return must_format("%s %s", party->comm,
			   party->kind == PARTY_HOST ? "on the host" : "in the kernel");
}
