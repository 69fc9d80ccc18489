/*
 * jit MODE [MS [TURNS]]: each turn puts new code at address 0x10000000, and runs it for MS of CPU
 * time under the comm turn_N. A round has TURNS turns. MODE is one of:
 *   quiet  writes no perf map
 *   log    appends each turn's code to its perf map, as turn_N
 *   memfd, shm, unlinked, sysv, shared  the same, with the code in that kind of memory
 *   exit   rests between turns; writes only the last one's code, and exits after one round
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <unistd.h>

#include "lib/workload.h"

#define CODE_ADDRESS 0x10000000
#define CODE_SIZE 256
#define REST_US 600000

/* Two that differ at every place. Neither refers to anything, so they run anywhere. */
static void count_up(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

static void count_down(void)
{
	for (volatile long i = 300000; i > 0; i -= 3)
		;
}

/* -1 for a mode that has none. */
static int open_code_file(const char *mode)
{
	int fd;

	if (strcmp(mode, "memfd") == 0)
		fd = memfd_create("code", 0);
	else if (strcmp(mode, "shm") == 0)
		fd = shm_open("/code", O_RDWR | O_CREAT, 0700);
	else if (strcmp(mode, "unlinked") == 0)
		fd = open("/tmp", O_RDWR | O_TMPFILE, 0700);
	else
		return -1;
	require(fd >= 0, mode);
	return fd;
}

static char *attach_sysv_code(void)
{
	/* The first segment has inode 0, as anonymous memory has. */
	shmctl(shmget(IPC_PRIVATE, CODE_SIZE, 0700), IPC_RMID, NULL);

	int id = shmget(IPC_PRIVATE, CODE_SIZE, 0700);
	char *code = shmat(id, (void *)CODE_ADDRESS, SHM_EXEC);

	require(code == (char *)CODE_ADDRESS, "shmat");
	shmctl(id, IPC_RMID, NULL);
	return code;
}

static char *map_code(const char *mode)
{
	if (strcmp(mode, "sysv") == 0)
		return attach_sysv_code();

	int fd = open_code_file(mode);
	int flags = fd >= 0 || strcmp(mode, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;

	require(fd < 0 || ftruncate(fd, CODE_SIZE) == 0, "ftruncate");

	char *code = mmap((void *)CODE_ADDRESS, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_FIXED_NOREPLACE | flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	require(code != MAP_FAILED, "mmap");
	return code;
}

static void add_to_map(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);

	require(dprintf(fd, "%x %x %s\n", CODE_ADDRESS, CODE_SIZE, name) > 0, path);
	close(fd);
}

static void run(char *code, long duration_ns)
{
	long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		((void (*)(void))code)();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "log";
	bool at_exit = strcmp(mode, "exit") == 0;
	long duration_ns = number_argument(argc, argv, 2, 100) * NS_PER_MS;
	long turns = number_argument(argc, argv, 3, 1);
	char *code = map_code(mode);
	char name[32] = "";

	for (int turn = 0; gate_wait();) {
		for (long left = turns; left > 0; left--) {
			snprintf(name, sizeof(name), "turn_%d", ++turn);
			prctl(PR_SET_NAME, name);
			memcpy(code, turn % 2 ? (void *)count_up : (void *)count_down, CODE_SIZE);
			__builtin___clear_cache(code, code + CODE_SIZE);
			if (!at_exit && strcmp(mode, "quiet") != 0)
				add_to_map(name);
			run(code, duration_ns);
			if (at_exit && left > 1)
				usleep(REST_US);
		}
		if (at_exit) {
			add_to_map(name);
			break;
		}
		gate_report("{}");
	}
	return 0;
}
