/* What the samples recorded: it computes, sleeps, writes and fails, with no libc, so it is tiny. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

static inline long call(long number, long first, long second, long third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

static inline void count_to(int limit)
{
	for (volatile int i = 0; i < limit; i++)
		;
}

__attribute__((noinline)) static void work(long journal)
{
	count_to(20000000);
	call(SYS_nanosleep, (long)&(struct timespec){ 0, 20000000 }, 0, 0);
	call(SYS_write, journal, (long)"entry\n", 6);
	call(SYS_fsync, journal, 0, 0);
	call(SYS_chdir, (long)"/absent", 0, 0);
}

void _start(void)
{
	long journal = call(SYS_open, (long)"/tmp/journal", O_WRONLY | O_CREAT, 0600);

	for (;;)
		work(journal);
}
