#include "base/ending.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"

/* timeout(1), for one, signals its child and then its whole group. That is one request. */
#define ECHO_NS (50 * NS_PER_MS)
/* After the second signal, a result that is nearly written still comes out whole. */
#define GRACE_NS (200 * NS_PER_MS)
/* A file system may hang. */
#define REMOVAL_PATIENCE_NS (200 * NS_PER_MS)
#define PARENT_DEATH_SIGNAL SIGUSR1

static struct {
	sigset_t signals, blocked_at_start;
	bool is_patient;
	int request_fd;
	_Atomic pid_t child;
	void (*_Atomic last_call)(void);

	pthread_mutex_t lock; /* of the rest */
	siginfo_t request;
	char *path;
} ending = { .request_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER };

static siginfo_t next_signal(void)
{
	siginfo_t received;

	while (sigwaitinfo(&ending.signals, &received) < 0)
		;
	return received;
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Returns the number of the second signal. */
static int pass_on(const siginfo_t *first)
{
	uint64_t first_ns = monotonic_ns();

	pthread_mutex_lock(&ending.lock);
	ending.request = *first;
	pthread_mutex_unlock(&ending.lock);
	eventfd_write(ending.request_fd, 1);

	int second = next_signal().si_signo;

	return second == first->si_signo && monotonic_ns() - first_ns < ECHO_NS
		       ? next_signal().si_signo
		       : second;
}

static void kill_child(void)
{
	pid_t child = ending.child;

	if (child)
		kill(child, SIGKILL);
}

static void remove_file(void)
{
	struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &death, &timer) == 0)
		timer_settime(timer, 0,
			      &(struct itimerspec){ .it_value.tv_nsec = REMOVAL_PATIENCE_NS },
			      NULL);
	/* For good, so that no other thread goes on to a next file. */
	pthread_mutex_lock(&ending.lock);
	if (ending.path)
		unlink(ending.path);
}

/* By the signal itself, so that a shell stops its script. A container's first process cannot. */
static _Noreturn void die_of(int number)
{
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &ending.signals, NULL);
	raise(number);
	_exit(128 + number);
}

static void *watch(void *unused)
{
	siginfo_t first = next_signal();
	int number = first.si_signo;

	(void)unused;
	if (ending.is_patient || is_ignored(number)) {
		number = pass_on(&first);
		kill_child();
		nanosleep(&(struct timespec){ .tv_nsec = GRACE_NS }, NULL);
	}
	kill_child();
	remove_file();
	if (ending.last_call)
		ending.last_call();
	die_of(number);
}

static int start_watching(struct error *err)
{
	sigset_t all, mask;
	pthread_t thread;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &ending.signals, &ending.blocked_at_start);
	/* Or it could swallow a SIGCHLD that another thread waits for. */
	sigprocmask(SIG_BLOCK, &all, &mask);

	int failure = pthread_create(&thread, NULL, watch, NULL);

	sigprocmask(SIG_SETMASK, &mask, NULL);
	return failure ? error_set(err, -failure, "cannot start a thread: %s", strerror(failure))
		       : 0;
}

int ending_watch(struct error *err)
{
	sigaddset(&ending.signals, SIGINT);
	sigaddset(&ending.signals, SIGTERM);
	ending.request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return ending.request_fd < 0 ? error_from_errno(err, "cannot wait for signals")
				     : start_watching(err);
}

int ending_watch_patiently(struct error *err)
{
	ending.is_patient = true;
	return ending_watch(err);
}

int ending_watch_parent(struct error *err)
{
	sigaddset(&ending.signals, PARENT_DEATH_SIGNAL);
	signal(PARENT_DEATH_SIGNAL, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, PARENT_DEATH_SIGNAL);
	return start_watching(err);
}

int ending_request_fd(void)
{
	return ending.request_fd;
}

bool ending_take_request(siginfo_t *request)
{
	if (eventfd_read(ending.request_fd, &(eventfd_t){ 0 }) < 0)
		return false;
	pthread_mutex_lock(&ending.lock);
	*request = ending.request;
	pthread_mutex_unlock(&ending.lock);
	return true;
}

void ending_unblock(sigset_t *mask)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&ending.signals, number) == 1 &&
		    sigismember(&ending.blocked_at_start, number) == 0)
			sigdelset(mask, number);
}

void ending_removes(const char *path)
{
	char *copy = path ? must_copy_string(path) : NULL;

	pthread_mutex_lock(&ending.lock);
	free(ending.path);
	ending.path = copy;
	pthread_mutex_unlock(&ending.lock);
}

void ending_kills(pid_t child)
{
	ending.child = child;
}

void ending_calls(void (*function)(void))
{
	ending.last_call = function;
}
