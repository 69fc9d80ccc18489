#include "serve/acceptor.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"

#define ANSWER_PATIENCE_NS (5 * NS_PER_SECOND)
#define ACCEPTED_AT_ONCE 16

static int remove_stale(const char *path, struct error *err)
{
	cleanup_fd int probe = socket_connect(path);
	struct stat status;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return error_set(
			err, -EEXIST,
			"%s is there already, and is no socket; give another with --socket", path);
	if (probe != -ECONNREFUSED)
		return error_set(err, -EADDRINUSE, "a server is listening on %s already", path);
	return unlink(path) < 0 ? error_from_errno(err, "cannot remove the old %s", path) : 0;
}

int acceptor_open(struct acceptor *acceptor, const char *path, struct error *err)
{
	cleanup_free char *copy = must_copy_string(path);
	struct sockaddr_un address;

	acceptor->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (remove_stale(path, err) < 0)
		return -EEXIST;

	/* Anybody may connect: who they are decides what they get. */
	mode_t mask = umask(0);

	mkdir(dirname(copy), 0755);
	umask(0111);

	bool is_bound = socket_address(&address, path) &&
			bind(acceptor->listener, (void *)&address, sizeof(address)) == 0;

	umask(mask);
	if (!is_bound ||
	    setsockopt(acceptor->listener, SOL_SOCKET, SO_PASSCRED, &(int){ true }, sizeof(int)) <
		    0 ||
	    listen(acceptor->listener, SOMAXCONN) < 0)
		return error_from_errno(err, "cannot listen on %s", path);
	acceptor->path = path;
	return 0;
}

void visitor_release(struct visitor *visitor)
{
	close_at(&visitor->socket);
	close_at(&visitor->pidfd);
	array_free(&visitor->received);
}

struct visitor acceptor_take(struct acceptor *acceptor, size_t index)
{
	struct visitor taken = acceptor->visitors[index];

	memmove(&acceptor->visitors[index], &acceptor->visitors[index + 1],
		(--acceptor->count - index) * sizeof(taken));
	return taken;
}

void acceptor_close(struct acceptor *acceptor)
{
	while (acceptor->count)
		visitor_release(&acceptor->visitors[--acceptor->count]);
	close_at(&acceptor->listener);
}

static void make_room(struct acceptor *acceptor)
{
	size_t chosen = 0, largest = 0;

	for (size_t i = 0; i < acceptor->count && acceptor->count - i > largest; i++) {
		size_t size = 0;

		for (size_t j = i; j < acceptor->count; j++)
			size += acceptor->visitors[j].crowd == acceptor->visitors[i].crowd;
		if (size > largest) {
			largest = size;
			chosen = i;
		}
	}

	struct visitor evicted = acceptor_take(acceptor, chosen);

	visitor_release(&evicted);
}

static bool greet(struct visitor *visitor)
{
	uint64_t random[2];

	if (getsockopt(visitor->socket, SOL_SOCKET, SO_PEERCRED, &visitor->who,
		       &(socklen_t){ sizeof(visitor->who) }) < 0 ||
	    setsockopt(visitor->socket, SOL_SOCKET, SO_PASSCRED, &(int){ true }, sizeof(int)) < 0 ||
	    getrandom(random, sizeof(random), 0) != sizeof(random))
		return false;
	visitor->pidfd = syscall(SYS_pidfd_open, visitor->who.pid, 0);
	snprintf(visitor->challenge, sizeof(visitor->challenge), "%016" PRIx64 "%016" PRIx64,
		 random[0], random[1]);

	cleanup_free char *memberships = file_read("/proc/%d/cgroup", visitor->who.pid);
	cleanup_free char *greeting = greeting_format(visitor->challenge);

	visitor->crowd = memberships ? crc32(0, (const void *)memberships, strlen(memberships)) : 0;
	visitor->deadline_ns = monotonic_ns() + ANSWER_PATIENCE_NS;
	return message_send(visitor->socket, greeting, strlen(greeting), -1) == 0;
}

void acceptor_accept(struct acceptor *acceptor)
{
	for (int i = 0; i < ACCEPTED_AT_ONCE; i++) {
		cleanup(visitor_release) struct visitor visitor = {
			.socket = accept4(acceptor->listener, NULL, NULL,
					  SOCK_CLOEXEC | SOCK_NONBLOCK),
			.pidfd = -1
		};

		if (visitor.socket < 0)
			return;
		if (!greet(&visitor))
			continue;
		if (acceptor->count == MAX_VISITORS)
			make_room(acceptor);
		acceptor->visitors[acceptor->count++] = visitor;
		visitor = (struct visitor){ .socket = -1, .pidfd = -1 };
	}
}

/* There is room for the credentials alone, so the kernel drops any descriptor that was sent. */
static ssize_t receive(struct visitor *visitor, struct ucred *sender)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(*sender))];
	} control = { .space = {} };
	char bytes[4096];
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, sizeof(bytes) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*sender)) };
	ssize_t size = recvmsg(visitor->socket, &message, MSG_CMSG_CLOEXEC);

	if (size > 0)
		memcpy(array_extend(&visitor->received, size), bytes, size);
	if (size > 0 && control.header.cmsg_type == SCM_CREDENTIALS)
		memcpy(sender, CMSG_DATA(&control.header), sizeof(*sender));
	return size;
}

int visitor_read(struct visitor *visitor, struct request *request, struct error *err)
{
	struct ucred sender = {};
	ssize_t size = receive(visitor, &sender);

	if (size < 0 && errno == EAGAIN)
		return monotonic_ns() < visitor->deadline_ns
			       ? 0
			       : error_set(err, -ETIMEDOUT, "no request came");
	if (size <= 0)
		return error_set(err, -ECONNRESET, "no request came");
	if (!sender.pid)
		return error_set(
			err, -EPERM,
			"the server cannot see this process; it must run in the host's pid namespace");
	if (visitor->pidfd < 0 || sender.pid != visitor->who.pid || sender.uid != visitor->who.uid)
		return error_set(err, -EPERM,
				 "the request is not from the process and the user that connected");
	if (visitor->received.count > MAX_REQUEST_SIZE)
		return error_set(err, -E2BIG, "the request is longer than %d bytes",
				 MAX_REQUEST_SIZE);
	if (!memchr(visitor->received.items, '\n', visitor->received.count))
		return monotonic_ns() < visitor->deadline_ns
			       ? 0
			       : error_set(err, -ETIMEDOUT, "the request did not end");

	int result = request_parse(request, visitor->received.items, visitor->received.count, err);

	if (result == 0 && strcmp(request->challenge, visitor->challenge) != 0)
		return error_set(err, -EPERM, "the request does not answer the challenge");
	return result ?: 1;
}
