#include "isolation/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/message.h"
#include "isolation/protocol.h"

#define WAIT_SLICE_NS (20 * NS_PER_MS)
/* Enough for it to be continued along with the tracer, as after Ctrl-Z and `fg`. */
#define STOPPED_PATIENCE_NS (100 * NS_PER_MS)

static int start(struct helper *helper)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return -errno;

	cleanup_fd int ours = sockets[0];
	cleanup_fd int theirs = sockets[1];
	/* Out of the way of the numbers that are about to be filled. */
	cleanup_fd int handover =
		fcntl(helper->handover_fd, F_DUPFD_CLOEXEC, HELPER_HANDOVER_FD + 1);
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, theirs, HELPER_REQUEST_FD);
	if (handover >= 0)
		posix_spawn_file_actions_adddup2(&actions, handover, HELPER_HANDOVER_FD);
	posix_spawn_file_actions_addclosefrom_np(&actions, HELPER_HANDOVER_FD + 1);
	/* A helper that is stuck must not keep the tracer's pipes open. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);

	int failure = posix_spawn(&helper->pid, "/proc/self/exe", &actions, NULL,
				  (char *[]){ (char *)helper->name, NULL },
				  helper->environment ?: (char *[]){ NULL });

	posix_spawn_file_actions_destroy(&actions);
	if (failure) {
		helper->pid = 0;
		return -failure;
	}
	helper->socket = take_fd(&ours);
	return 0;
}

static void reap(struct helper *helper)
{
	size_t kept = 0;

	array_for_each(pid, &helper->unreaped)
		if (waitpid(*pid, NULL, WNOHANG) == 0)
			helper->unreaped.items[kept++] = *pid;
	helper->unreaped.count = kept;
}

static void stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	kill(helper->pid, SIGKILL);
	close(helper->socket);
	*array_add(&helper->unreaped) = helper->pid;
	helper->pid = 0;
}

static int send_once(struct helper *helper, const void *request, size_t request_size, int fd)
{
	int result = helper->pid ? 0 : start(helper);

	reap(helper);
	if (result < 0 || message_send(helper->socket, request, request_size, fd) == 0)
		return result;
	stop(helper);
	return -EPIPE;
}

int helper_send(struct helper *helper, const void *request, size_t request_size, int fd)
{
	int result = send_once(helper, request, request_size, fd);

	/* It died while it was idle, which is not the fault of this request. */
	return result == -EPIPE ? send_once(helper, request, request_size, fd) : result;
}

static uint64_t cpu_time_ns(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

static bool is_stopped(pid_t pid)
{
	siginfo_t status = {};

	return waitid(P_PID, pid, &status, WSTOPPED | WNOHANG | WNOWAIT) == 0 && status.si_pid;
}

/* Time is counted in slices, so that none passes while the tracer itself is stopped. */
static int await_reply(const struct helper *helper, uint64_t patience_ns)
{
	const struct helper_supervisor *supervisor = &helper->supervisor;
	struct pollfd answer = { .fd = helper->socket, .events = POLLIN };
	uint64_t waited_ns = 0, stalled_ns = 0, used_ns = 0;

	while (poll(&answer, 1, MIN(patience_ns, WAIT_SLICE_NS) / NS_PER_MS) <= 0) {
		uint64_t used_before_ns = used_ns;

		used_ns = cpu_time_ns(helper->pid);
		waited_ns += WAIT_SLICE_NS;
		stalled_ns = used_ns == used_before_ns ? stalled_ns + WAIT_SLICE_NS : 0;
		if (stalled_ns >= STOPPED_PATIENCE_NS && is_stopped(helper->pid))
			return -EAGAIN;
		if (waited_ns >= patience_ns ||
		    (supervisor->should_give_up &&
		     supervisor->should_give_up(supervisor->context, stalled_ns)))
			return -ETIMEDOUT;
	}
	return 0;
}

/* -EAGAIN: somebody had stopped the helper, which is not the fault of this request. */
static ssize_t receive(struct helper *helper, void *reply, size_t reply_capacity,
		       uint64_t patience_ns)
{
	int failure = await_reply(helper, patience_ns);
	ssize_t size =
		failure ? 0 : message_receive(helper->socket, reply, reply_capacity, NULL, 0);

	if (size > 0)
		return size;
	stop(helper);
	return failure ?: -EPIPE;
}

ssize_t helper_receive(struct helper *helper, void *reply, size_t reply_capacity,
		       uint64_t patience_ns)
{
	ssize_t result = receive(helper, reply, reply_capacity, patience_ns);

	return result == -EAGAIN ? -ETIMEDOUT : result;
}

ssize_t helper_call(struct helper *helper, const void *request, size_t request_size, int fd,
		    void *reply, size_t reply_capacity, uint64_t patience_ns)
{
	ssize_t result = helper_send(helper, request, request_size, fd)
				 ?: receive(helper, reply, reply_capacity, patience_ns);

	if (result != -EAGAIN)
		return result;
	return helper_send(helper, request, request_size, fd)
		       ?: helper_receive(helper, reply, reply_capacity, patience_ns);
}

void helper_release(struct helper *helper)
{
	stop(helper);
	/* A moment for those that can go, so that no zombie is left to init. */
	for (int waited_ms = 0; reap(helper), helper->unreaped.count && waited_ms < 200;
	     waited_ms++)
		usleep(1000);
	array_free(&helper->unreaped);
}
