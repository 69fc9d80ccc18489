#include "diagnosis/goroutine_waits.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "diagnosis/frame_names.h"

/* With fewer, chance decides too much. */
#define MIN_SAMPLES 4
#define MUTEX_FUNCTIONS                                                                 \
	("@(?(internal/)sync.@(runtime_Semacquire?(RW)Mutex?(R)|[(]?Mutex[)].lockSlow|" \
	 "[(]?RWMutex[)].*)|internal/poll.[(]?fdMutex[)].*)")

static bool matches(const char *name, const char *pattern)
{
	return name && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool is_of_runtime(const char *name)
{
	return matches(name, "@(runtime|internal|*.runtime_*|unique)?([./]*)");
}

static bool is_of_standard_library(const char *name)
{
	return is_of_runtime(name) ||
	       matches(name, "@(sync|time|net|os|io|bufio|context|database|crypto|syscall|log|"
			     "encoding|reflect|compress|fmt|text|html|mime|iter|vendor)[./]*");
}

/* The runtime numbers its reasons anew in each release. The names of these functions stay. */
static enum parked_reason reason_of(const struct code *code, const struct stack_count *stack)
{
	static const char *const functions[PARKED_REASON_COUNT] = {
		[PARKED_MUTEX] = MUTEX_FUNCTIONS,
		[PARKED_RECEIVE] = "runtime.chanrecv*",
		[PARKED_SEND] = "runtime.chansend*",
		[PARKED_SELECT] = "runtime.@(selectgo|block)",
		[PARKED_SLEEP] = "time.Sleep",
		[PARKED_NETWORK] = "@(runtime.netpollblock|net/http.[(]?persistConn[)].roundTrip)",
		[PARKED_WAIT_GROUP] = "sync.[(]?WaitGroup[)].Wait",
		[PARKED_CONDITION] = "sync.[(]?Cond[)].Wait",
		[PARKED_COLLECTOR] = "runtime.@(gcAssistAlloc|gcStart|GC|gcWaitOnMark)",
	};
	enum parked_reason found = PARKED_OTHER;

	/* The outermost in the library decides: a call of an HTTP client parks in a select. */
	for (size_t i = stack->depth; i-- > 0;) {
		const char *name = code_frame(code, stack->frames[i])->name;

		if (!is_of_standard_library(name))
			break;
		for (enum parked_reason reason = PARKED_MUTEX; reason < PARKED_RUNTIME; reason++)
			if (matches(name, functions[reason]))
				found = reason;
	}
	return found;
}

struct goroutine_wait goroutine_wait_of(const struct code *code, const struct stack_count *stack)
{
	struct goroutine_wait wait = { .reason = reason_of(code, stack) };

	for (size_t i = stack->depth; i-- > 0 && !wait.function;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind == FRAME_KERNEL || is_of_runtime(frame->name))
			continue;
		wait.outer_depth = wait.outer_depth ?: i + 1;
		if (!is_of_standard_library(frame->name))
			wait.function = frame->name;
	}
	if (!wait.outer_depth)
		wait.reason = PARKED_RUNTIME;
	return wait;
}

/* The function that the `go` statement named is above the runtime's own first frame. */
static const char *start_of(const struct code *code, const struct stack_count *stack)
{
	return stack->complete && stack->depth > 1 ? code_frame(code, stack->frames[1])->name
						   : NULL;
}

/* A set. Those with the same start as one that reads a socket are taken to handle connections. */
static struct table starts_of_connections(const struct code *code, const struct profile *parked)
{
	struct table starts = {};

	table_for_each(struct stack_count, stack, &parked->stacks) {
		const char *start = start_of(code, stack);

		if (start && in_program(code, stack, NAMES("net.(?conn).Read")))
			table_find_or_add(&starts, &start, sizeof(start), 0);
	}
	return starts;
}

static bool handles_connection(const struct code *code, const struct stack_count *stack,
			       const struct table *starts)
{
	const char *start = start_of(code, stack);

	return table_find(starts, &start, sizeof(start)) ||
	       in_program(code, stack,
			  NAMES("*.ServeHTTP", "*grpc.(?Server).handleStream",
				"*fasthttp.(?Server).serveConn"));
}

struct goroutine_locks goroutine_locks_of(const struct code *code, const struct profile *parked)
{
	cleanup(table_clear) struct table starts = starts_of_connections(code, parked);
	struct goroutine_locks locks = {};
	bool is_best_serving = false;

	table_for_each(struct stack_count, stack, &parked->stacks) {
		if (stack->ended < MIN_SAMPLES || reason_of(code, stack) != PARKED_MUTEX)
			continue;

		bool is_serving = handles_connection(code, stack, &starts);

		locks.total_ns += stack->count;
		locks.serving_ns += is_serving ? stack->count : 0;
		if (!locks.stack ||
		    (compare_numbers(is_serving, is_best_serving)
			     ?: compare_numbers(stack->count, locks.stack->count)) > 0) {
			locks.stack = stack;
			is_best_serving = is_serving;
		}
	}
	return locks;
}

const struct stack_count *
goroutines_find_handler(const struct code *code, const struct profile *parked, uint64_t requests_ns)
{
	cleanup(table_clear) struct table starts = starts_of_connections(code, parked);
	const struct stack_count *longest = NULL;

	table_for_each(struct stack_count, stack, &parked->stacks) {
		if (stack->ended < MIN_SAMPLES || stack->count > requests_ns + requests_ns / 2 ||
		    (longest && stack->count <= longest->count))
			continue;

		struct goroutine_wait wait = goroutine_wait_of(code, stack);

		if (wait.function && wait.reason != PARKED_MUTEX && wait.reason != PARKED_NETWORK &&
		    handles_connection(code, stack, &starts))
			longest = stack;
	}
	return longest;
}
