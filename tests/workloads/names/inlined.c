/* inlined [MS]: spends MS of CPU time in inner(), inlined in middle(), inlined in outer(). */
#include "../lib/workload.h"

#define INLINE static inline __attribute__((always_inline))

static volatile long sink;

#ifdef WITH_UNUSED_CODE
#define TEN(code) code code code code code code code code code code

/* The linker leaves its lines at address 0, from where they reach over the real code. */
void unused(void);
void unused(void)
{
	TEN(TEN(TEN(sink++; sink++;)))
}
#endif

INLINE void inner(void)
{
	for (long i = 0; i < 200000; i++) /* in inner */
		sink += i;
}

INLINE void middle(void)
{
	inner(); /* in middle */
}

static __attribute__((noinline)) void outer(void)
{
	middle(); /* in outer */
}

int main(int argc, char **argv)
{
	long duration_ns = number_argument(argc, argv, 1, 100) * NS_PER_MS;

	while (gate_wait()) {
		long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
			outer(); /* in main */
		gate_report("{}");
	}
	return 0;
}
