/*
 * name-server PLACE: answers each query after 20 ms, by the first label of its name.
 *   missing  NXDOMAIN          broken   SERVFAIL
 *   silent   no reply          garbled  three malformed replies, and then as for any other
 * Any other name has the address 127.0.0.9, and none of IPv6. A round reports the count of the
 * queries, and the times from their arrival to their replies.
 */
#include <pthread.h>

#include "net/sockets.h"

#define HEADER_SIZE 12

static struct measured measured;
static pthread_mutex_t measuring = PTHREAD_MUTEX_INITIALIZER;
static struct place client;
static int fd;

static void reply(const void *message, size_t size)
{
	require(sendto(fd, message, size, 0, &client.any, client.size) >= 0, "reply");
}

/* Cut short; with a name that points at itself; with a label that runs past the end. */
static void garble(const unsigned char *query)
{
	/* Another id, so that the resolver goes on waiting. */
	unsigned char message[HEADER_SIZE + 6] = {
		~query[0], query[1], 0x81, 0x80, 0, 1, 0xff, 0xff
	};

	reply(message, HEADER_SIZE);
	message[HEADER_SIZE] = 0xc0;
	message[HEADER_SIZE + 1] = HEADER_SIZE;
	reply(message, sizeof(message));
	message[HEADER_SIZE] = 63;
	reply(message, sizeof(message));
}

static bool is_for(const unsigned char *query, const char *label)
{
	return query[HEADER_SIZE] == strlen(label) &&
	       memcmp(query + HEADER_SIZE + 1, label, strlen(label)) == 0;
}

static void answer(unsigned char *message, size_t size)
{
	static const unsigned char address[] = { 0xc0, HEADER_SIZE, 0, 1, 0,   1, 0, 0,
						 0,    60,	    0, 4, 127, 0, 0, 9 };

	if (is_for(message, "garbled"))
		garble(message);
	message[2] = 0x81;
	message[3] = 0x80 | (is_for(message, "missing") ? 3 : is_for(message, "broken") ? 2 : 0);
	if (message[3] == 0x80 && message[size - 3] == 1) {
		message[7] = 1;
		memcpy(message + size, address, sizeof(address));
		size += sizeof(address);
	}
	reply(message, size);
}

static void *answer_all(void *unused)
{
	for (;;) {
		unsigned char message[600] = {};
		union {
			struct cmsghdr header;
			char room[CMSG_SPACE(sizeof(struct timespec))];
		} stamp;
		struct msghdr header = { &client.any,
					 sizeof(client.ipv6),
					 &(struct iovec){ message, 512 },
					 1,
					 &stamp,
					 sizeof(stamp),
					 0 };
		long size = recvmsg(fd, &header, 0);
		struct timespec arrived;

		require(size > HEADER_SIZE, "a query");
		client.size = header.msg_namelen;
		memcpy(&arrived, CMSG_DATA(&stamp.header), sizeof(arrived));
		if (is_for(message, "silent"))
			continue;
		usleep(20000);
		pthread_mutex_lock(&measuring);

		long arrived_ns = arrived.tv_sec * 1000 * NS_PER_MS + arrived.tv_nsec;
		long least_ns = clock_ns(CLOCK_REALTIME) - arrived_ns;

		answer(message, size);
		measure(&measured, least_ns, clock_ns(CLOCK_REALTIME) - arrived_ns);
		pthread_mutex_unlock(&measuring);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require(argc == 2, "a place");

	struct place place = place_of(argv[1]);

	fd = listen_at(&place, 0);
	turn_on(fd, SOL_SOCKET, SO_TIMESTAMPNS);
	require(pthread_create(&thread, NULL, answer_all, NULL) == 0, "thread");
	while (gate_wait()) {
		pthread_mutex_lock(&measuring);
		report_and_reset(&measured);
		pthread_mutex_unlock(&measuring);
	}
	return 0;
}
