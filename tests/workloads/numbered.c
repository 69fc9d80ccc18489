/*
 * numbered [deny] NUMBER...: makes each call once, with all arguments -1. A negative number is a
 * 32-bit call. With `deny`, each round first takes on a seccomp filter that denies the first one.
 */
#include "lib/denial.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void call_i386(long number)
{
#ifdef __x86_64__
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(-1), "c"(-1), "d"(-1), "S"(-1), "D"(-1)
			 : "r8", "r9", "r10", "r11", "memory");
#else
	require(number < 0, "int 0x80");
#endif
}

int main(int argc, char **argv)
{
	int first = argc > 2 && strcmp(argv[1], "deny") == 0 ? 2 : 1;

	while (gate_wait()) {
		if (first == 2)
			deny_call(strtol(argv[first], NULL, 10));
		for (int i = first; i < argc; i++) {
			long number = strtol(argv[i], NULL, 10);

			if (number < 0)
				call_i386(-number);
			else
				syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
		}
		gate_report("{\"calls\": %d}", argc - first);
	}
	return 0;
}
