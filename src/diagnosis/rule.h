/* One explanation that `why` can give: the evidence that it needs, its sentence and its remedy. */
#pragma once

#include <stdio.h>

#include "base/quantities.h"
#include "diagnosis/holders.h"
#include "diagnosis/request_time.h"

enum cause {
	CAUSE_CPU,
	CAUSE_NEIGHBOUR,
	CAUSE_THROTTLED,
	CAUSE_DISK,
	CAUSE_LOCK,
	CAUSE_NETWORK,
	CAUSE_MEMORY,
	CAUSE_STALLED,
	CAUSE_FROZEN,
	CAUSE_IDLE,
	CAUSE_COUNT,
};

/* What the rules have to go by. */
struct facts {
	const struct trace *trace;
	const struct traced_target *target;
	uint64_t interval_ns;
	struct thread_time threads;
	struct request_time requests;
};

/* Findings of one rank are ordered by their time. */
enum rank {
	/* It stands out by the time of the threads. */
	RANK_THREADS,
	/* Something fails, and nothing is seen to wait for it. */
	RANK_FAULT,
	RANK_REQUESTS,
	/* Whatever else is seen is likely to follow from it. */
	RANK_FIRST,
};

/* Each piece of evidence may be missing. */
struct finding {
	const struct rule *rule;
	enum rank rank;
	/* Of the threads or the calls; and of the requests. */
	uint64_t total_ns, requests_ns;
	const struct stack_count *stack;
	/* Threads that waited for this through the whole interval; `stack` is then one of theirs.
	 */
	uint64_t stuck_threads;
	const struct limit *limit;
	struct delayer neighbour;
	const struct block_summary *device;
	const struct net_endpoint *endpoint;
	const struct dns_name *name;
	struct holder_chain chain;
	/* Of its time, that on a CPU. */
	uint64_t samples;
	/* It comes before a more general finding, which has this much time. */
	uint64_t lead_ns;
	/* These replace the rule's. */
	const char *remedy, *command;
};

struct wording {
	FILE *file;
	const struct facts *facts;
	const struct finding *finding;
	bool unicode;
};

struct rule {
	const char *name; /* scripts rely on it */
	enum cause cause;
	const char *meaning; /* for the manual */
	/* Returns whether it applies, and then has filled in the finding. */
	bool (*find)(const struct facts *facts, struct finding *finding);
	/* It may quote the container's names as they are. */
	void (*word)(const struct wording *wording);
	const char *remedy;  /* or NULL */
	const char *command; /* to run next */
	/* If the finding's peer is a container on this machine, the next step is to ask about that.
	 */
	bool blames_peer;
	/*
	 * The more general rules, which are earlier in the list. It comes before one of which it
	 * explains a quarter, and replaces one of which it explains half. Ends with NULL.
	 */
	const struct rule *const *refines;
};

#define RULES(...) ((const struct rule *const[]){ __VA_ARGS__, NULL })

/* Ends with NULL. The last one applies when no other does. */
extern const struct rule *const rules[];

extern const struct rule frozen_rule, cpu_rule, neighbour_rule, quota_rule, disk_rule, lock_rule,
	memory_rule, slow_peer_rule, nagle_rule, retransmits_rule, dns_rule, connect_rule,
	ports_rule, listen_queue_rule, network_rule, stalled_rule, unexplained_rule, nothing_rule,
	deadlock_rule, goroutine_rule, interpreter_lock_rule, collector_rule, page_cache_rule,
	memory_high_rule, oom_rule, bursts_rule, output_rule, short_processes_rule, close_loop_rule,
	copy_up_rule, clock_rule;

/* What rules share. */

/* Whether the finding's share of the requests' time stands out; if so, it ranks by that. */
bool delays_requests(const struct facts *facts, struct finding *finding);
/* The same, or else whether its share of the threads' time does. */
bool delay_stands_out(const struct facts *facts, struct finding *finding);
/* Fills in the times and the stack of one part, and judges that. */
bool part_stands_out(const struct facts *facts, struct finding *finding, enum part part);

typedef bool stack_test(const struct facts *facts, const struct stack_count *stack);

/* These add to the finding's times, and give it a stack if it has none. */
void finding_add_waits(const struct facts *facts, struct finding *finding, stack_test *test);
void finding_add_samples(const struct facts *facts, struct finding *finding, stack_test *test);
/* That share of all CPU time, and of the waits that the target's own demand for it causes. */
void finding_add_cpu_share(const struct facts *facts, struct finding *finding, uint64_t part,
			   uint64_t whole);
/* Requests wait for the short-lived processes that they start, and so for this much of their CPU
 * time. */
void finding_add_child_time(const struct facts *facts, struct finding *finding, uint64_t cpu_ns);
/* What to do about the first holder; or NULL. */
const char *holders_remedy(const struct holder_chain *chain);

#define say(wording, ...) fprintf((wording)->file, __VA_ARGS__)
#define duration(wording, time_ns) format_duration(time_ns, (wording)->unicode).text

/* Starts "Requests spend N% of their time", and returns true; unless the finding is not theirs. */
bool say_share(const struct wording *wording);
/* Starts "Requests spend N% of their time" or "It spends 1.2 s". */
void say_spending(const struct wording *wording);
/* The function of the program's own that a stack is in. Returns false, and says nothing, if
 * unknown. */
bool say_site(const struct wording *wording, const char *before, const struct stack_count *stack);
/* A sentence on each link of the finding's chain. */
void say_holders(const struct wording *wording, bool is_lock);
/* "its own memory limit (48 MiB)" */
void say_memory_limit(const struct wording *wording);
void say_top_function(const struct wording *wording);
/* "charge (pay.py:88)", for what stack_script_frame() gives. */
void say_script_frame(const struct wording *wording, const char *before, const struct frame *frame);
void say_whose_limit(const struct wording *wording, const char *what);
/* A sentence on those that are stuck, which `comment` ends; or nothing. */
void say_stuck(const struct wording *wording, const char *comment);
/* A sentence on the requests that are open, if they have been for long. */
void say_open_requests(const struct wording *wording);
void say_endpoint(const struct wording *wording);
