/*
 * maze MILLISECONDS: a program of 150 MB that runs for that long in each round. Its million
 * functions, hall_0_room_0 to hall_99_room_9999, are called at random: main, then wander and a room
 * in turns, 32 rooms deep.
 */
#include <stdint.h>

#include "../lib/workload.h"

#define ROOMS 1000000
#define DEPTH 32

/* From maze-rooms.S, in order and all of one size. */
extern const char hall_0_room_0[], hall_0_room_1[];
typedef void room_function(int depth, void (*go_on)(int depth));

__attribute__((noinline)) static void wander(int depth)
{
	static uint64_t random = 1;

	if (!depth)
		return;
	random = random * 6364136223846793005U + 1442695040888963407U;

	uintptr_t first = (uintptr_t)hall_0_room_0, size = (uintptr_t)hall_0_room_1 - first;

	((room_function *)(first + (random >> 33) % ROOMS * size))(depth - 1, wander);
}

int main(int argc, char **argv)
{
	long duration_ns = number_argument(argc, argv, 1, 1000) * NS_PER_MS;

	while (gate_wait()) {
		long start_ns = clock_ns(CLOCK_MONOTONIC);
		long cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		while (clock_ns(CLOCK_MONOTONIC) - start_ns < duration_ns)
			for (int i = 0; i < 100; i++)
				wander(DEPTH);
		gate_report("{\"cpu_ns\": %ld}", clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	}
	return 0;
}
