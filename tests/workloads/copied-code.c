/* copied-code: uses 50 ms of CPU time in a page at 0x10000000 that no file backs, as a JIT does. */
#include "lib/workload.h"

#include <string.h>
#include <sys/mman.h>

#define ADDRESS ((void *)0x10000000)

/* The linker marks the ends of a section whose name is an identifier. */
extern const char __start_copied[], __stop_copied[];

static __attribute__((section("copied"), used)) void count(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

int main(void)
{
	size_t size = (unsigned long)__stop_copied - (unsigned long)__start_copied;
	char *code = mmap(ADDRESS, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	require(code == ADDRESS, "mmap");
	memcpy(code, __start_copied, size);
	__builtin___clear_cache(code, code + size);
	while (gate_wait()) {
		long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 50 * NS_PER_MS;

		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
			((void (*)(void))code)();
		gate_report("{}");
	}
	return 0;
}
