// Runs on the thread's own stack, below a known function, in every way that Go has of getting there.
//
//	crossing burn MS   uses MS of CPU time in each way
//	crossing nap MS    sleeps in C, in short naps that add up to MS for each way
//	crossing hang 0    sleeps in C for good, in all those ways at once
package main

/*
#cgo CFLAGS: -O2 -fomit-frame-pointer
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

// Weak, since cgo compiles this text twice.
#define FRAME __attribute__((weak, optimize("no-optimize-sibling-calls")))

void calledBack(int depth);
void movesStack(void);

FRAME long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FRAME void burn(long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		for (int i = 0; i < 300000; i++)
			__asm__ volatile("" ::: "memory");
}

FRAME void nap(long ms)
{
	for (; ms > 0; ms -= 10)
		usleep(10000);
}

FRAME void hang(void)
{
	dprintf(STDOUT_FILENO, "hanging\n");
	for (;;)
		pause();
}

FRAME void nothing(void)
{
}

FRAME void calls_back(int depth)
{
	calledBack(depth);
}

FRAME void after_move(long ms)
{
	movesStack();
	burn(ms);
}

FRAME void *c_thread(void *unused)
{
	calls_back(0);
	return unused;
}

FRAME void run_c_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
)

var (
	ms       C.long
	activity func()
	sink     byte
)

//go:noinline
func burnInC() { C.burn(ms) }

//go:noinline
func napInC() { C.nap(ms) }

//go:noinline
func hangInC() { C.hang() }

//go:noinline
func direct() { activity() }

//go:noinline
func nested() { C.calls_back(1) }

//go:noinline
func onCThread() { C.run_c_thread() }

//export calledBack
func calledBack(depth C.int) {
	if depth > 0 {
		C.calls_back(depth - 1)
	} else {
		activity()
	}
}

//go:noinline
func grow(depth int) {
	var locals [200]byte

	locals[sink] = 1
	if depth > 0 {
		grow(depth - 1)
	}
	sink &= locals[depth%200]
}

//export movesStack
func movesStack() { grow(200) }

// The goroutine's stack is elsewhere by the time that C does its work.
//
//go:noinline
func moved() { C.after_move(ms) }

//go:noinline
func repeat(times int, step func()) {
	for end := C.cpu_ms() + ms; C.cpu_ms() < end; {
		for i := 0; i < times; i++ {
			step()
		}
	}
}

//go:noinline
func callsBriefly() { C.nothing() }

var text = make([]byte, 4096)

// Through systemstack.
//
//go:noinline
func printsStack() { runtime.Stack(text, false) }

// Through morestack.
//
//go:noinline
func grows() { inGoroutine(func() { grow(100) }) }

// Through mcall.
//
//go:noinline
func yields() { runtime.Gosched() }

func inGoroutine(work func()) {
	done := make(chan bool)
	go func() {
		work()
		done <- true
	}()
	<-done
}

func main() {
	length, _ := strconv.Atoi(os.Args[2])
	ms = C.long(length)
	activity = map[string]func(){"burn": burnInC, "nap": napInC, "hang": hangInC}[os.Args[1]]
	if os.Args[1] == "hang" {
		go direct()
		go nested()
		onCThread()
	}
	inGoroutine(direct)
	inGoroutine(nested)
	onCThread()
	if os.Args[1] == "burn" {
		inGoroutine(moved)
		// Only one sample in 25 of these is in the crossing itself.
		for i := 0; i < 4; i++ {
			repeat(5000, callsBriefly)
		}
		repeat(20, printsStack)
		repeat(20, grows)
		repeat(2000, yields)
	}
}
