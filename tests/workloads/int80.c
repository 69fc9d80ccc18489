/* int80 [COUNT]: calls getpid through the i386 entry, where its number is x86-64's writev. */
#include "lib/workload.h"

#include <errno.h>
#include <unistd.h>

static long getpid_i386(void)
{
#ifdef __x86_64__
	long result = 20;

	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	return result;
#else
	return -1;
#endif
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 1000);
	pid_t self = getpid();

	while (gate_wait()) {
		errno = ENOSYS;
		for (long i = 0; i < count; i++)
			require(getpid_i386() == self, "int 0x80");
		gate_report("{\"calls\": %ld}", count);
	}
	return 0;
}
