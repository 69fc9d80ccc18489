/* trouble KIND [PATH]: once released, has one known reason to be slow, until it is killed. */
#include "lib/workload.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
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

/* Only its name is that of a lock. */
static void *queue_contended(void *unused)
{
	return wait_for_work(unused);
}

/* The first thread's mutex is never released, and the second's every 20 ms. Both wait right here.
 */
static void *take_ticket(void *unused)
{
	static atomic_int threads;
	pthread_mutex_t *mutex = threads++ ? &stock : &orders;

	for (;;) {
		pthread_mutex_lock(mutex);
		pthread_mutex_unlock(mutex);
		usleep(1000);
	}
	return unused;
}

static void *issue_tickets(void *unused)
{
	pthread_mutex_lock(&orders);
	start(take_ticket, 2);
	for (;;) {
		pthread_mutex_lock(&stock);
		usleep(20000);
		pthread_mutex_unlock(&stock);
		usleep(1000);
	}
	return unused;
}

static void checksum(int rounds)
{
	for (volatile int i = 0; i < rounds * 100000; i++)
		;
}

/* `checksum` has 60% of the time, in three stacks, and `spin` has 40% in one. */
static void *scatter(void *unused)
{
	for (;;) {
		checksum(1);
		checksum(1);
		checksum(1);
		for (int i = 0; i < 2; i++)
			spin();
	}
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

static int shared_file;

static void *seek_file(void *unused)
{
	lseek(shared_file, 0, SEEK_SET);
	return unused;
}

static void *change_mode(void *unused)
{
	fchmod(shared_file, 0400);
	return unused;
}

static void *write_page(void *page)
{
	require(write(shared_file, page, 1) == 1, "write");
	return NULL;
}

/*
 * A write stops at a page that never comes, and holds the mutex of the file's position and the
 * semaphore of its inode. It needs CAP_SYS_PTRACE.
 */
static void *hold_kernel_locks(void *unused)
{
	int faults = syscall(SYS_userfaultfd, 0);
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (uintptr_t)page, 4096 },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	struct uffd_msg fault;
	pthread_t writer;

	shared_file = open_file();
	require(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) == 0 &&
			ioctl(faults, UFFDIO_REGISTER, &range) == 0 &&
			pthread_create(&writer, NULL, write_page, page) == 0 &&
			read(faults, &fault, sizeof(fault)) > 0,
		"userfaultfd");
	start(seek_file, 1);
	start(change_mode, 1);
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

/* Its wait for a request is idle time, and its sleep is not. */
static void *serve_slowly(void *unused)
{
	char byte;

	for (int fd = accept(listener, NULL, NULL); read(fd, &byte, 1) == 1;)
		require(usleep(40000) == 0 && write(fd, &byte, 1) == 1, "answer");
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
	{ "lookalike", { { queue_contended, 2 } } },
	{ "one-stuck", { { issue_tickets, 1 } } },
	{ "scatter", { { scatter, 1 } } },
	{ "kernel-locks", { { hold_kernel_locks, 1 } } },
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
