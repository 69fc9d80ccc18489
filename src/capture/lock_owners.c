#include "capture/lock_owners.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"

/* The owner is read a moment after the wait was seen, which means little for a short wait. */
#define MIN_AGE_NS (250 * NS_PER_MS)
/* What musl's plain mutex has in place of an owner: EBUSY. */
#define MUSL_NO_OWNER 16
#define GLIBC_CONTENDED 2
#define GLIBC_KIND_BITS 0x3ff

/* The start of glibc's pthread_mutex_t, on all 64-bit machines. */
struct glibc_mutex {
	uint32_t word, depth, owner, users, kind;
};

struct owners {
	struct links *links;
	/* To listed threads: by namespace and tid there, by tid, and by pid. */
	struct table by_own_tid, by_tid, by_pid;
	/* By the pid and inode of a waiter, the pid of the holder. It is read when first needed. */
	struct table file_locks;
	bool has_file_locks;
};

static void index_thread(struct table *table, uint32_t space, uint32_t id,
			 const struct listed_thread *thread)
{
	const struct listed_thread **entry =
		table_find_or_add(table, (uint32_t[]){ space, id }, 2 * sizeof(id), sizeof(thread));

	*entry = *entry ?: thread;
}

static const struct listed_thread *find_thread(const struct table *table, uint32_t space,
					       uint32_t id)
{
	const struct listed_thread **entry =
		table_find(table, (uint32_t[]){ space, id }, 2 * sizeof(id));

	return entry ? *entry : NULL;
}

/* As the owner sees its own id; or 0. Other locks have the same word, and no owner beside it. */
static uint32_t read_mutex_owner(const struct listed_thread *waiter, uint64_t facts)
{
	struct glibc_mutex mutex;

	if (!(facts & (WAIT_FUTEX_CONTENDED | WAIT_FUTEX_PRIORITY_LOCK)) ||
	    process_vm_readv(waiter->thread.tid, &(struct iovec){ &mutex, sizeof(mutex) }, 1,
			     &(struct iovec){ (void *)waiter->futex_address, sizeof(mutex) }, 1,
			     0) != sizeof(mutex))
		return 0;
	if (facts & WAIT_FUTEX_PRIORITY_LOCK || waiter->futex_word != GLIBC_CONTENDED)
		return (mutex.word & FUTEX_TID_MASK) == MUSL_NO_OWNER &&
				       !(facts & WAIT_FUTEX_PRIORITY_LOCK)
			       ? 0
			       : mutex.word & FUTEX_TID_MASK;
	return mutex.word == GLIBC_CONTENDED && mutex.users && mutex.users <= UINT16_MAX &&
			       mutex.kind <= GLIBC_KIND_BITS
		       ? mutex.owner
		       : 0;
}

/* Each holder's line is followed by one for each of its waiters, which has an arrow. */
static void read_file_locks(struct owners *owners)
{
	cleanup_free char *text = file_read("/proc/locks");
	int holder = 0;

	owners->has_file_locks = true;
	for (char *rest = text, *line; (line = next_line(&rest));) {
		const char *arrow = strstr(line, "->");
		uint64_t inode;
		int pid;

		if (sscanf(arrow ?: line, "%*s %*s %*s %*s %d %*x:%*x:%" SCNu64, &pid, &inode) != 2)
			continue;
		if (arrow)
			*(int *)table_find_or_add(&owners->file_locks, (uint32_t[]){ pid, inode },
						  2 * sizeof(uint32_t), sizeof(int)) = holder;
		else
			holder = pid;
	}
}

static pid_t file_lock_holder(struct owners *owners, const struct listed_thread *waiter)
{
	if (!owners->has_file_locks)
		read_file_locks(owners);

	const int *holder =
		table_find(&owners->file_locks, (uint32_t[]){ waiter->thread.pid, waiter->object },
			   2 * sizeof(uint32_t));

	return holder && *holder > 0 ? *holder : 0;
}

static void name_outsider(struct owners *owners, struct record_party *party, pid_t pid)
{
	struct proc_stat stat;

	party->kind = PARTY_ENDED;
	if (!proc_read_stat(pid, &stat) || stat.is_dead)
		return;
	party->kind = PARTY_KERNEL_THREAD;
	if (!stat.is_kernel_thread)
		party_set_neighbour(party, neighbour_names_of_process(&owners->links->names, pid));
	memcpy(party->comm, stat.comm, sizeof(party->comm) - 1);
	/* A client of `serve` has other numbers for processes. */
	if (!owners->links->stacks->tracer->scope->selection->client_pid)
		party->pid = pid;
}

static void put_owner(struct owners *owners, const struct listed_thread *waiter,
		      const struct known_stack *stack, const struct listed_thread *owner, pid_t pid)
{
	struct link_record record = { .waiter.thread = record_thread_from(&waiter->thread),
				      .party.kind = PARTY_ENDED,
				      .total_ns = waiter->age_ns,
				      .count = 1,
				      .held_ns = waiter->age_ns };
	struct link_stacks stacks = { .waiter = stack };

	if (owner && owner->thread.target == waiter->thread.target) {
		record.party = (struct record_party){ .kind = PARTY_OWN,
						      .pid = owner->thread.shown_pid,
						      .tid = owner->thread.shown_tid };
		memcpy(record.party.comm, owner->thread.comm, sizeof(record.party.comm));
		stacks.meanwhile = known_stacks_use(owners->links->stacks, owner->wait_id);
		record.meanwhile_ns = owner->age_ns;
		if (stacks.meanwhile && stacks.meanwhile->facts & WAIT_ON_CLIENT_SOCKET)
			record.meanwhile_peer = owner->object;
	} else if (owner || pid) {
		name_outsider(owners, &record.party, owner ? (pid_t)owner->thread.pid : pid);
	}
	links_put(owners->links, RECORD_LOCK_OWNER,
		  extras_of(owners->links->stacks->tracer, &waiter->thread), record, stacks);
}

static void find_owner(struct owners *owners, const struct listed_thread *waiter)
{
	const struct known_stack *stack = known_stacks_use(owners->links->stacks, waiter->wait_id);

	if (!stack || waiter->age_ns < MIN_AGE_NS)
		return;

	uint32_t own_tid = read_mutex_owner(waiter, stack->facts);
	pid_t pid = stack->facts & WAIT_ON_FILE_LOCK ? file_lock_holder(owners, waiter) : 0;
	const struct listed_thread *owner =
		find_thread(&owners->by_own_tid, waiter->pid_namespace, own_tid);

	/* What is no thread's id proves nothing: this may not be a mutex at all. */
	if (own_tid && owner)
		put_owner(owners, waiter, stack, owner, 0);
	else if (pid)
		put_owner(owners, waiter, stack, find_thread(&owners->by_pid, 0, pid), pid);
	else if (waiter->owner_pid)
		put_owner(owners, waiter, stack, find_thread(&owners->by_tid, 0, waiter->owner_tid),
			  waiter->owner_pid);
}

void lock_owners_put(struct links *links, const thread_list *threads)
{
	struct owners owners = { .links = links };

	array_for_each(thread, threads) {
		index_thread(&owners.by_own_tid, thread->pid_namespace, thread->own_tid, thread);
		index_thread(&owners.by_tid, 0, thread->thread.tid, thread);
		index_thread(&owners.by_pid, 0, thread->thread.pid, thread);
	}
	array_for_each(thread, threads)
		find_owner(&owners, thread);
	table_clear(&owners.by_own_tid);
	table_clear(&owners.by_tid);
	table_clear(&owners.by_pid);
	table_clear(&owners.file_locks);
}
