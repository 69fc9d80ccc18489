/*
 * Built twice, as NAME=red and NAME=blue: the same instructions at the same addresses, with other
 * names and another frame size. Each one's rules are wrong for the other. As a library it has
 * `enter`. As a program it spends MS of CPU time, then runs exec on the rest of its arguments.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "frame.h"

#ifndef FRAME_SIZE
#define FRAME_SIZE 200
#endif

#define JOIN(a, b) a##b
#define NAMED(name, suffix) JOIN(name, suffix)

FRAME static void NAMED(NAME, _leaf)(long ms)
{
	volatile char locals[FRAME_SIZE];

	locals[0] = 0;

	for (clock_t end = clock() + ms * CLOCKS_PER_SEC / 1000; clock() < end;)
		for (int i = 0; i < 300000; i++)
			locals[0] = 0;
	locals[1] = locals[0];
}

FRAME static void NAMED(NAME, _caller)(long ms)
{
	NAMED(NAME, _leaf)(ms);
	__asm__ volatile("");
}

void enter(long ms)
{
	NAMED(NAME, _caller)(ms);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		enter(strtol(argv[1], NULL, 10));
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
