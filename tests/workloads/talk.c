/*
 * talk serve|call PLACE [OPTION...]: requests of 100 bytes and answers of 300, timed by both ends.
 * net/sockets.h says how a PLACE is written.
 *
 * A caller's round is count=30 calls. A server answers at any time, after delay=10 ms and every
 * tenth time after three times that; its round only reports. An exchange took at least as long as
 * the server held it, and at most from before its first write until after this end's last call.
 *
 * Both:    greet      the server speaks first, with 300 bytes
 *          halfclose  a request ends with a shutdown(), and the server reads up to that
 *          peek, splice, uring, sendfile   how the bytes are read or written
 * Caller:  fresh      a connection for each call, in place of one for the round
 *          early      connects before the gate
 *          ahead      also sends the first request before the gate
 *          lag=MS     reads each reply that much later than it asked
 *          depth=N    sends N requests, 3 ms apart, before it reads their replies
 *          oneway     sends a request every 50 ms, and expects no answer
 * Server:  oneway     answers nothing
 *          late=MS    waits that long before each accept()
 *          hold       answers nothing before its first round
 *          reset      ends each connection with a reset, after one answer
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "net/sockets.h"

#define REQUEST_SIZE 100
#define ANSWER_SIZE 300

union message {
	struct {
		long written_ns, held_ns;
	};
	char bytes[ANSWER_SIZE];
};

static char **options;
static struct place place;
static struct measured measured;
static pthread_mutex_t measuring = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_held;
static int file, ends[2];
/* Whom a UDP server has heard last. */
static struct place sender;

static bool has(const char *name)
{
	return option(options, name, 0);
}

static long through_ring(int operation, int fd, void *bytes, size_t size)
{
	static struct io_uring_params layout;
	static struct io_uring_sqe *entry;
	static char *rings;
	static int ring;

	if (!rings) {
		ring = syscall(SYS_io_uring_setup, 1, &layout);
		require(ring >= 0, "io_uring_setup");
		rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring,
			     IORING_OFF_SQ_RING);
		entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
			     IORING_OFF_SQES);
		require(rings != MAP_FAILED && entry != MAP_FAILED, "mmap");
	}
	*entry = (struct io_uring_sqe){
		.opcode = operation, .fd = fd, .addr = (uintptr_t)bytes, .len = size
	};
	++*(_Atomic unsigned *)(rings + layout.sq_off.tail);
	require(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1,
		"io_uring_enter");

	unsigned head = (*(_Atomic unsigned *)(rings + layout.cq_off.head))++;

	return ((struct io_uring_cqe *)(rings + layout.cq_off.cqes))[head % layout.cq_entries].res;
}

/* Returns when it was written. */
static long put(int fd, long size, long held_ns)
{
	union message message = { .bytes = {} };
	long sent;

	message.held_ns = held_ns;
	message.written_ns = clock_ns(CLOCK_MONOTONIC);
	if (has("uring"))
		sent = through_ring(IORING_OP_SEND, fd, &message, size);
	else if (has("sendfile") && pwrite(file, &message, size, 0) == size)
		sent = sendfile(fd, file, &(off_t){ 0 }, size);
	else if (has("splice") && write(ends[1], &message, size) == size)
		sent = splice(ends[0], NULL, fd, NULL, size, 0);
	else
		sent = sendto(fd, &message, size, 0, sender.size ? &sender.any : NULL, sender.size);
	require(sent == size, "send");
	measured.sent += size;
	return message.written_ns;
}

/* Returns when a request was written or how long an answer was held; 0 at the end. */
static long take(int fd, long size, struct place *from)
{
	union message message = {};
	long got;

	if (has("peek") && recv(fd, &message, size, MSG_PEEK) <= 0)
		return 0;
	if (has("uring"))
		got = through_ring(IORING_OP_RECV, fd, &message, size);
	else if (has("splice"))
		got = splice(fd, NULL, ends[1], NULL, size, 0) > 0 ? read(ends[0], &message, size)
								   : 0;
	else
		got = recvfrom(fd, &message, size, MSG_WAITALL, from ? &from->any : NULL,
			       from ? &from->size : NULL);
	if (got <= 0)
		return 0;
	require(got == size, "receive");
	measured.received += size;
	return size == REQUEST_SIZE ? message.written_ns : message.held_ns;
}

static void answer_all(int fd)
{
	long asked_ns;

	if (has("greet"))
		put(fd, ANSWER_SIZE, 1);
	sender.size = place.type == SOCK_DGRAM ? sizeof(sender.ipv6) : 0;
	while ((asked_ns = take(fd, REQUEST_SIZE, sender.size ? &sender : NULL))) {
		long read_ns = clock_ns(CLOCK_MONOTONIC);

		if (has("oneway"))
			continue;
		require(!has("halfclose") || !take(fd, REQUEST_SIZE, NULL), "the end");
		do
			usleep(option(options, "delay", 10) *
			       (measured.count % 10 == 9 ? 3000 : 1000));
		while (is_held);
		pthread_mutex_lock(&measuring);

		long held_ns = clock_ns(CLOCK_MONOTONIC) - read_ns;

		put(fd, ANSWER_SIZE, held_ns);
		measure(&measured, held_ns, clock_ns(CLOCK_MONOTONIC) - asked_ns);
		pthread_mutex_unlock(&measuring);
		if (has("reset")) {
			setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
				   sizeof(struct linger));
			return;
		}
	}
}

static void *accept_all(void *listener)
{
	for (;;) {
		usleep(option(options, "late", 0) * 1000);

		int fd = place.type == SOCK_DGRAM ? dup(*(int *)listener)
						  : accept(*(int *)listener, NULL, NULL);

		require(fd >= 0, "accept");
		answer_all(fd);
		close(fd);
	}
	return NULL;
}

static void serve(void)
{
	static int listener;
	pthread_t thread;

	listener = listen_at(&place, 16);
	is_held = has("hold");
	require(pthread_create(&thread, NULL, accept_all, &listener) == 0, "thread");
	while (gate_wait()) {
		is_held = false;
		pthread_mutex_lock(&measuring);
		report_and_reset(&measured);
		pthread_mutex_unlock(&measuring);
	}
}

static int open_connection(void)
{
	int fd = connect_to(&place);

	measured.connects++;
	require(!has("greet") || take(fd, ANSWER_SIZE, NULL), "the greeting");
	return fd;
}

/* `asked_ns` is 0, unless the request has been sent. */
static void call_once(int fd, long asked_ns)
{
	long depth = option(options, "depth", 1);

	asked_ns = asked_ns ?: put(fd, REQUEST_SIZE, 0);
	if (has("oneway")) {
		usleep(50000);
		return;
	}
	for (long i = 1; i < depth; i++) {
		usleep(3000);
		put(fd, REQUEST_SIZE, 0);
	}
	if (has("halfclose"))
		shutdown(fd, SHUT_WR);
	if (has("lag"))
		usleep(option(options, "lag", 0) * 1000);
	for (long i = 0; i < depth; i++) {
		long held_ns = take(fd, ANSWER_SIZE, NULL);

		require(held_ns, "an answer");
		measure(&measured, held_ns, clock_ns(CLOCK_MONOTONIC) - asked_ns);
	}
	require(!has("reset") || !take(fd, ANSWER_SIZE, NULL), "the reset");
}

static void call(void)
{
	bool is_lasting = has("early") || has("ahead");
	int fd = is_lasting ? open_connection() : -1;
	long asked_ns = has("ahead") ? put(fd, REQUEST_SIZE, 0) : 0;

	for (measured = (struct measured){}; gate_wait(); report_and_reset(&measured)) {
		for (long left = option(options, "count", 30); left > 0; left--) {
			fd = fd < 0 ? open_connection() : fd;
			call_once(fd, asked_ns);
			asked_ns = 0;
			if (has("fresh") || (left == 1 && !is_lasting)) {
				close(fd);
				fd = -1;
			}
		}
	}
}

int main(int argc, char **argv)
{
	require(argc > 2, "serve or call, and a place");
	options = argv + 3;
	place = place_of(argv[2]);
	file = memfd_create("message", 0);
	require(file >= 0 && pipe(ends) == 0, "start");
	if (strcmp(argv[1], "serve") == 0)
		serve();
	else
		call();
	return 0;
}
