/* trouble KIND [PATH]: once released, has one known reason to be slow, until it is killed. */
#include "lib/workload.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAPPED_SIZE (48 << 20)

static pthread_mutex_t stock = PTHREAD_MUTEX_INITIALIZER, orders = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static const char *path;

static void start(void *(*run)(void *), int count)
{
	pthread_t thread;

	while (count--)
		require(pthread_create(&thread, NULL, run, NULL) == 0, "thread");
}

static void *compute(void *unused)
{
	for (;;)
		spin();
	return unused;
}

static void *wait_for_work(void *unused)
{
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&orders);
	for (;;)
		pthread_cond_wait(&work, &orders);
	return unused;
}

static void *update_stock(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&stock);
		usleep(2000);
		pthread_mutex_unlock(&stock);
	}
	return unused;
}

static void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(second);
}

static void *place_order(void *unused)
{
	lock_both(&orders, &stock);
	return unused;
}

static void *restock(void *unused)
{
	lock_both(&stock, &orders);
	return unused;
}

static int open_file(void)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	require(fd >= 0, path);
	return fd;
}

static void *lock_file(void *unused)
{
	require(flock(open_file(), LOCK_EX) == 0, "flock");
	pause();
	return unused;
}

static void *commit(void *unused)
{
	for (int fd = open_file();;)
		require(pwrite(fd, "order", 5, 0) == 5 && fsync(fd) == 0, "commit");
	return unused;
}

static void *scan_cache(void *unused)
{
	int fd = open_file();
	volatile char *cache = ftruncate(fd, MAPPED_SIZE) < 0
				       ? MAP_FAILED
				       : mmap(NULL, MAPPED_SIZE, PROT_READ, MAP_SHARED, fd, 0);

	require(cache != MAP_FAILED, "mmap");
	for (size_t at = 0;; at = (at + 1237 * (size_t)4096) % MAPPED_SIZE)
		(void)cache[at];
	return unused;
}

static int listener;

/* Its own waits, for a request and in its sleep, are idle time. */
static void *serve_slowly(void *unused)
{
	char byte;

	for (int fd = accept(listener, NULL, NULL); read(fd, &byte, 1) == 1;)
		require(usleep(20000) == 0 && write(fd, &byte, 1) == 1, "answer");
	return unused;
}

static int connect_to_server(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	listener = socket(AF_INET, SOCK_STREAM, 0);
	require(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
			getsockname(listener, (void *)&address, &size) == 0 &&
			connect(fd, (void *)&address, size) == 0,
		"connect");
	start(serve_slowly, 1);
	return fd;
}

static void *ask_server(void *unused)
{
	char byte = 0;

	for (int fd = connect_to_server();;)
		require(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1, "ask");
	return unused;
}

static void *connect_only(void *unused)
{
	connect_to_server();
	return unused;
}

static const struct {
	const char *name;
	struct {
		void *(*run)(void *);
		int count;
	} threads[2];
} kinds[] = {
	{ "cpu", { { compute, 1 } } },
	{ "pool", { { wait_for_work, 200 }, { compute, 1 } } },
	{ "idle", { { wait_for_work, 8 }, { connect_only, 1 } } },
	{ "mutex", { { update_stock, 4 } } },
	{ "deadlock", { { place_order, 1 }, { restock, 1 } } },
	{ "flock", { { lock_file, 2 } } },
	{ "fsync", { { commit, 1 } } },
	{ "memory", { { scan_cache, 1 } } },
	{ "client", { { ask_server, 1 } } },
};

int main(int argc, char **argv)
{
	path = argc > 2 ? argv[2] : "/tmp/file";
	pthread_barrier_init(&both_hold_one, NULL, 2);
	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(kinds[i].name, argv[1]) != 0 || !gate_wait())
			continue;
		for (size_t group = 0; group < 2; group++)
			start(kinds[i].threads[group].run, kinds[i].threads[group].count);
		gate_report("{}");
		pause();
	}
	errx(EXIT_FAILURE, "unknown kind");
}
