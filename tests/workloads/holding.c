/* holding KIND [FILE]: threads that wait for each other in one known way, until the test ends. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/workload.h"

#define HOLD_US 40000
#define PAUSE_US 2000

static pthread_mutex_t prices = PTHREAD_MUTEX_INITIALIZER, rates = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold_one;
static sem_t tickets;
static int jobs, listener, messages[2];
static const char *path;

static void quote(void)
{
	pthread_mutex_lock(&prices);
	pthread_mutex_unlock(&prices);
	usleep(PAUSE_US);
}

static void reprice(void)
{
	pthread_mutex_lock(&prices);
	usleep(HOLD_US);
	pthread_mutex_unlock(&prices);
	usleep(PAUSE_US);
}

static void reprice_briefly(void)
{
	usleep(HOLD_US);
	pthread_mutex_lock(&prices);
	pthread_mutex_unlock(&prices);
}

static void convert(void)
{
	pthread_mutex_lock(&prices);
	pthread_mutex_lock(&rates);
	pthread_mutex_unlock(&rates);
	pthread_mutex_unlock(&prices);
	usleep(PAUSE_US);
}

static void reload_rates(void)
{
	pthread_mutex_lock(&rates);
	usleep(HOLD_US);
	pthread_mutex_unlock(&rates);
	usleep(PAUSE_US);
}

static void forget_to_unlock(void)
{
	pthread_mutex_lock(&prices);
	sleep(1000);
}

static void buy(void)
{
	pthread_mutex_lock(&prices);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&rates);
}

static void sell(void)
{
	pthread_mutex_lock(&rates);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&prices);
}

/* Each passes the call on to the next, as many queues do. */
static void work_on_jobs(void)
{
	pthread_mutex_lock(&prices);
	while (!jobs)
		pthread_cond_wait(&has_jobs, &prices);
	if (--jobs)
		pthread_cond_signal(&has_jobs);
	pthread_mutex_unlock(&prices);
	usleep(PAUSE_US);
}

static void work_on_tickets(void)
{
	sem_wait(&tickets);
	usleep(PAUSE_US);
}

static void hand_out(void)
{
	usleep(HOLD_US);
	pthread_mutex_lock(&prices);
	jobs += 3;
	pthread_mutex_unlock(&prices);
	pthread_cond_signal(&has_jobs);
	sem_post(&tickets);
}

static void take_turn(void)
{
	sem_wait(&tickets);
	usleep(HOLD_US);
	sem_post(&tickets);
	usleep(PAUSE_US);
}

static void accept_in_turn(void)
{
	pthread_mutex_lock(&prices);
	accept(listener, NULL, NULL);
	pthread_mutex_unlock(&prices);
}

static void lock_ledger(void)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	require(flock(fd, LOCK_EX) == 0, "flock");
	sleep(1000);
}

static void share_ledger(void)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	require(flock(fd, LOCK_SH) == 0, "flock");
	usleep(HOLD_US);
	close(fd);
}

static void receive(void)
{
	require(read(messages[0], &(char){ 0 }, 1) == 1, "read");
}

static void send_late(void)
{
	usleep(30000);
	require(write(messages[1], "", 1) == 1, "write");
}

static void send_soon(void)
{
	usleep(10000);
	require(write(messages[1], "", 1) == 1, "write");
}

static void send_both(void)
{
	send_late();
	send_soon();
}

static void save(void)
{
	static int fd;

	fd = fd ?: open(path, O_WRONLY | O_CREAT | O_DIRECT, 0600);

	static __attribute__((aligned(4096))) char block[4096];

	require(pwrite(fd, block, sizeof(block), 0) > 0, "pwrite");
}

static void open_fifo(void)
{
	messages[0] = messages[1] = open(path, O_RDWR);
}

struct role {
	const char *name;
	void (*step)(void);
	int threads;
};

static void *repeat(void *argument)
{
	const struct role *role = argument;

	prctl(PR_SET_NAME, role->name);
	for (;;)
		role->step();
	return NULL;
}

static void give_one_ticket(void)
{
	sem_post(&tickets);
}

static void start_listening(void)
{
	listener = socket(AF_INET, SOCK_STREAM, 0);
	require(listen(listener, 1) == 0, "listen");
}

static const struct kind {
	const char *name;
	struct role roles[4];
	void (*prepare)(void);
} kinds[] = {
	{ "held", { { "pricer", reprice, 1 }, { "reader", quote, 3 } }, NULL },
	{ "brief", { { "pricer", reprice_briefly, 1 }, { "reader", quote, 3 } }, NULL },
	{ "nested",
	  { { "loader", reload_rates, 1 }, { "changer", convert, 1 }, { "reader", quote, 3 } },
	  NULL },
	{ "ordered", { { "changer", convert, 2 } }, NULL },
	{ "forgotten", { { "keeper", forget_to_unlock, 1 }, { "reader", quote, 2 } }, NULL },
	{ "deadlock", { { "buyer", buy, 1 }, { "seller", sell, 1 } }, NULL },
	{ "queue",
	  { { "boss", hand_out, 1 },
	    { "worker", work_on_jobs, 4 },
	    { "clerk", work_on_tickets, 4 } },
	  NULL },
	{ "semaphore", { { "worker", take_turn, 4 } }, give_one_ticket },
	{ "acceptors", { { "worker", accept_in_turn, 4 } }, start_listening },
	{ "flock", { { "ledger", lock_ledger, 1 } }, NULL },
	{ "shared-flock", { { "ledger", share_ledger, 2 } }, NULL },
	{ "messages", { { "sender", send_both, 1 }, { "receiver", receive, 1 } }, NULL },
	{ "send", { { "sender", send_both, 1 } }, open_fifo },
	{ "receive", { { "receiver", receive, 1 } }, open_fifo },
	{ "save", { { "saver", save, 1 } }, NULL },
};

static void start(const struct kind *kind)
{
	if (kind->prepare)
		kind->prepare();
	for (const struct role *role = kind->roles; role->name; role++) {
		for (int i = 0; i < role->threads; i++)
			require(pthread_create(&(pthread_t){ 0 }, NULL, repeat, (void *)role) == 0,
				"pthread_create");
		usleep(HOLD_US);
	}
}

int main(int argc, char **argv)
{
	const struct kind *kind = kinds, *end = kinds + sizeof(kinds) / sizeof(*kinds);

	while (argc > 1 && kind < end && strcmp(kind->name, argv[1]) != 0)
		kind++;
	require(argc > 1 && kind < end && pipe(messages) == 0, "usage: holding KIND [FILE]");
	path = argv[2];
	sem_init(&tickets, 0, 0);
	pthread_barrier_init(&both_hold_one, NULL, 2);
	if (!gate_wait())
		return 0;
	start(kind);
	gate_report("{}");
	gate_wait();
	return 0;
}
