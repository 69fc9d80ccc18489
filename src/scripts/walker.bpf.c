/*
 * Walks the current thread's script frames. It is loaded when the first interpreter is met, and
 * called from bpf/stack_scripts.h. Each function's names are sent once, and stacks refer to its id.
 */
#include "vmlinux/types.h"

#include <bpf/bpf_helpers.h>

#include "bpf/script_queries.h"
#include "scripts/walk.h"

/* One language spares the verifier the others. */
const volatile __u32 only_language = SCRIPT_ANY_LANGUAGE;

/* The probes' own ring and queries are put in place of this object's. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, struct script_process);
} processes SEC(".maps");

/* The ids that have been sent. While it is full, the others are sent with every stack. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, __u8);
} sent_codes SEC(".maps");

#define MEMO_COUNT 32768

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MEMO_COUNT);
	__type(key, __u32);
	__type(value, struct script_memo);
} memos SEC(".maps");

static __always_inline struct script_memo *script_memo_for(struct script_walk *walk, __u64 key)
{
	return bpf_map_lookup_elem(&memos, &(__u32){ key % MEMO_COUNT });
}

static __always_inline int script_has_code(struct script_walk *walk, __u64 id)
{
	return bpf_map_lookup_elem(&sent_codes, &id) != NULL;
}

static __always_inline int script_copy(struct script_walk *walk, void *to, __u32 size,
				       __u64 address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}

/* The stack's own event wakes user space if the ring is filling, and counts it if it is full. */
static __always_inline bool send(struct event *event, enum event_type type, __u64 size,
				 __u64 max_size, bool is_urgent)
{
	barrier_var(size);
	if (size > max_size)
		return false;
	*event = (struct event){ type, size, bpf_ktime_get_ns() };
	return !bpf_ringbuf_output(&ring, event, size,
				   is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void script_offer_code(struct script_walk *walk)
{
	__u64 id = walk->code.id;

	/* In this order, so that no other CPU can send a stack with the id before its names. */
	if (!script_has_code(walk, id) && send(&walk->code.header, EVENT_SCRIPT_CODE,
					       script_finish_code(walk), sizeof(walk->code), false))
		bpf_map_update_elem(&sent_codes, &id, &(__u8){ 0 }, BPF_NOEXIST);
}

static __always_inline void copy_bridges(void *to, const struct script_stack *stack)
{
	__u64 size = stack->bridge_count * sizeof(*stack->bridges);

	barrier_var(size);
	if (size <= sizeof(stack->bridges))
		bpf_probe_read_kernel(to, size, stack->bridges);
}

/* Names on a page that was dropped are missing from every stack until user space has touched it. */
static __always_inline void send_stack(struct script_walk *walk, __u32 tid)
{
	struct script_stack *stack = &walk->stack;
	__u64 size = stack->count * sizeof(*stack->frames);

	barrier_var(size);
	if (size < sizeof(stack->frames))
		copy_bridges((char *)stack->frames + size, stack);
	stack->tid = tid;
	send(&stack->header, EVENT_SCRIPT_STACK,
	     offsetof(struct script_stack, frames) + size +
		     stack->bridge_count * sizeof(*stack->bridges),
	     sizeof(*stack), walk->last_fault && walk->last_fault != walk->sent_fault);
	walk->sent_fault = walk->last_fault;
}

static __always_inline int answer(enum script_caller caller, void *walks)
{
	struct script_exchange *exchange = script_exchange_of(caller);
	struct script_walk *walk =
		bpf_map_lookup_elem(walks, &(__u32){ bpf_get_smp_processor_id() });

	if (!exchange || !walk)
		return 0;

	struct script_query *query = &exchange->query;

	if (query->should_send) {
		send_stack(walk, query->tid);
		return 0;
	}
	walk->query = *query;

	struct script_process *own = bpf_map_lookup_elem(&processes, &walk->query.pid);
	/* A child that has just been forked is like its parent. User space checks the stamp. */
	struct script_process *process =
		own ?: bpf_map_lookup_elem(&processes, &walk->query.parent);

	if (!process)
		return 0;
	walk->process = *process;
	if (only_language != SCRIPT_ANY_LANGUAGE && only_language != walk->process.language)
		return 0;
	script_walk_run(walk, only_language == SCRIPT_ANY_LANGUAGE ? walk->process.language
								   : only_language);
	if (own)
		own->found = walk->process.found;
	query->hash = walk->stack.hash;
	exchange->bridge_count = walk->stack.bridge_count;
	copy_bridges(exchange->bridges, &walk->stack);
	return 0;
}

/*
 * Each has the section of the program that calls it. Its result goes nowhere. Its map gets an
 * entry for each CPU, since a walk is too large for a per-CPU map.
 */
#define WALKER(name, section, caller)              \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(max_entries, 1);            \
		__type(key, __u32);                \
		__type(value, struct script_walk); \
	} name##_walk SEC(".maps");                \
	SEC(section) int name(void *context)       \
	{                                          \
		answer(caller, &name##_walk);      \
		return 0;                          \
	}

WALKER(for_sample, "perf_event", SCRIPT_CALLER_SAMPLE)
WALKER(for_wait, "tp_btf/sched_switch", SCRIPT_CALLER_WAIT)
WALKER(for_wake, "tp_btf/sched_waking", SCRIPT_CALLER_WAKE)
WALKER(for_return, "tp_btf/sys_exit", SCRIPT_CALLER_RETURN)
WALKER(for_return_event, "tracepoint", SCRIPT_CALLER_RETURN)
WALKER(for_signal, "tp_btf/signal_deliver", SCRIPT_CALLER_SIGNAL)

char LICENSE[] SEC("license") = "GPL";
