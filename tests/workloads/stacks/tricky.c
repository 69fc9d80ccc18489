/*
 * Spends MS of CPU time below one kind of frame that is hard to unwind. Optimised, and without
 * frame pointers. Usage: tricky KIND MS
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../lib/workload.h"
#include "frame.h"

/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")

/* In odd-frames-*.S. Each calls its argument. */
void base_in_register(void (*call)(void));
void base_in_memory(void (*call)(void));
void without_rules(void (*call)(void));
void frame_pointer_only(void (*call)(void));
/* The stub of pthread_testcancel(), and the slot that it jumps through. */
char *plt_stub(void ***slot);

static long budget_ns;

static bool has_budget(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) < budget_ns;
}

FRAME static void burn(void)
{
	while (has_budget())
		for (int i = 0; i < 1000000; i++)
			STAY();
}

/* On arm64 its return address never leaves the link register. */
FRAME static void leaf(void)
{
	for (int i = 0; i < 1000000; i++)
		STAY();
}

FRAME static void calls_leaf(void)
{
	while (has_budget())
		leaf();
}

FRAME static void descend(int depth)
{
	volatile char locals[96];

	locals[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		burn();
	locals[1] = locals[0];
}

static void deep(void)
{
	descend(299);
}

static void too_deep(void)
{
	descend(2500);
}

/* Most of its pages are never touched, so they cannot be read. */
FRAME static void large_frame(void)
{
	volatile char locals[100000];

	locals[0] = 0;
	burn();
	locals[1] = locals[0];
}

FRAME static void realigned(void)
{
	_Alignas(64) volatile char aligned[64];
	volatile char sized[budget_ns % 64 + 1];

	aligned[0] = sized[0] = 0;
	burn();
	aligned[1] = aligned[0] + sized[0];
}

static void **plt_slot, *plt_destination;

static void leave_plt(int signal)
{
	(void)signal;
	*plt_slot = plt_destination;
}

/* Some CPUs are never interrupted on a stub's one jump, so this stub jumps to itself for a while.
 */
FRAME static void through_plt(void)
{
	char *stub = plt_stub(&plt_slot);
	long left_us = (budget_ns - clock_ns(CLOCK_PROCESS_CPUTIME_ID)) / 1000;

	pthread_testcancel();
	plt_destination = *plt_slot;
	signal(SIGPROF, leave_plt);
	*plt_slot = stub;
	setitimer(ITIMER_PROF,
		  &(struct itimerval){ .it_value = { left_us / 1000000, left_us % 1000000 } },
		  NULL);
	pthread_testcancel();
	STAY();
}

/* Undoes the binding after each call, so that the time goes to the loader. */
FRAME static void binds_lazily(void)
{
	plt_stub(&plt_slot);

	void *unbound = *plt_slot;

	while (has_budget()) {
		for (int i = 0; i < 1000; i++) {
			pthread_testcancel();
			*plt_slot = unbound;
		}
	}
}

FRAME static void in_vdso(void)
{
	while (has_budget())
		for (int i = 0; i < 10000; i++)
			clock_ns(CLOCK_MONOTONIC_COARSE);
}

FRAME static void handler(int signal)
{
	(void)signal;
	burn();
	STAY();
}

FRAME static void interrupted(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
	STAY();
}

static void in_handler(void)
{
	interrupted(0);
}

static void on_signal_stack(void)
{
	static char stack[65536];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	interrupted(SA_ONSTACK);
}

static volatile sig_atomic_t is_handled;

FRAME static void ending_handler(int signal)
{
	(void)signal;
	burn();
	is_handled = true;
}

FRAME static void waiting_leaf(void)
{
	while (!is_handled)
		;
}

FRAME static void interrupted_leaf(void)
{
	is_handled = false;
	sigaction(SIGPROF, &(struct sigaction){ .sa_handler = ending_handler }, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL);
	waiting_leaf();
	STAY();
}

FRAME static void call_base_in_memory(void)
{
	base_in_memory(burn);
	STAY();
}

static void assembly(void)
{
	base_in_register(call_base_in_memory);
}

static void no_rules(void)
{
	without_rules(burn);
}

static void only_frame_pointer(void)
{
	frame_pointer_only(burn);
}

FRAME static void *thread_main(void *work)
{
	if (work)
		burn();
	STAY();
	return NULL;
}

static void run_thread(void *work)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, thread_main, work) == 0, "thread");
	pthread_join(thread, NULL);
}

static void in_thread(void)
{
	run_thread(&budget_ns);
}

/* The time goes to clone(), for which glibc has no rules. */
static void many_threads(void)
{
	while (has_budget())
		run_thread(NULL);
}

static void in_child(void)
{
	if (fork() == 0) {
		burn();
		_exit(0);
	}
	wait(NULL);
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Nearly all of the time goes to the C library. */
FRAME static void in_library(void)
{
	char texts[200][48];

	while (has_budget()) {
		for (int i = 0; i < 200; i++) {
			void *volatile block = malloc(random() % 200000);

			snprintf(texts[i], sizeof(texts[i]), "%g %ld", drand48(), random());
			require(strtod(texts[i], NULL) >= 0, "strtod");
			free(block);
		}
		qsort(texts, 200, sizeof(*texts), compare_texts);
	}
}

FRAME static void *waiting_thread(void *unused)
{
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec++;
	usleep(100000);
	poll(NULL, 0, 100);
	pthread_mutex_lock(&lock);
	pthread_cond_timedwait(&never, &lock, &until);
	return unused;
}

static void blocks(void)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, waiting_thread, NULL) == 0, "thread");
	pthread_join(thread, NULL);
}

#ifdef __GLIBC__
static void in_fiber(void)
{
	static char stack[65536];
	ucontext_t own, fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &own;
	makecontext(&fiber, burn, 0);
	swapcontext(&own, &fiber);
}
#endif

static const struct {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{ "plain", burn },
	{ "leaf", calls_leaf },
	{ "deep", deep },
	{ "too-deep", too_deep },
	{ "large-frame", large_frame },
	{ "realigned", realigned },
	{ "plt", through_plt },
	{ "lazy", binds_lazily },
	{ "vdso", in_vdso },
	{ "signal", in_handler },
	{ "signal-stack", on_signal_stack },
	{ "signal-leaf", interrupted_leaf },
	{ "assembly", assembly },
	{ "no-rules", no_rules },
	{ "frame-pointer", only_frame_pointer },
	{ "thread", in_thread },
	{ "threads", many_threads },
	{ "fork", in_child },
	{ "library", in_library },
	{ "blocks", blocks },
#ifdef __GLIBC__
	{ "fiber", in_fiber },
#endif
	{},
};

int main(int argc, char **argv)
{
	size_t kind = 0;

	while (kinds[kind].name && (argc < 2 || strcmp(kinds[kind].name, argv[1]) != 0))
		kind++;
	if (!kinds[kind].name)
		errx(EXIT_FAILURE, "unknown kind");
	while (gate_wait()) {
		budget_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) +
			    number_argument(argc, argv, 2, 300) * NS_PER_MS;
		kinds[kind].run();
		gate_report("{}");
	}
	return 0;
}
