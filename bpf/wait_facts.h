/* What the kernel can say of why a thread blocks, besides its stack. Records carry it as it is. */
#pragma once

enum wait_fact {
	/* State D. */
	WAIT_UNINTERRUPTIBLE = 1 << 0,
	WAIT_FOR_IO = 1 << 1,
	WAIT_IN_FUTEX = 1 << 2,
	/* The plain operation, with no bit set; and while the word is a mutex's "contended". */
	WAIT_FUTEX_PLAIN = 1 << 3,
	WAIT_FUTEX_CONTENDED = 1 << 4,
	WAIT_FUTEX_PRIORITY_LOCK = 1 << 5,
	/* On one socket, which the process has either connected or accepted (or listens on). */
	WAIT_ON_CLIENT_SOCKET = 1 << 6,
	WAIT_ON_SERVER_SOCKET = 1 << 7,
	/* Held by a cgroup's freezer, or by a signal such as SIGSTOP. */
	WAIT_FROZEN = 1 << 8,
	WAIT_STOPPED = 1 << 9,
	/* Only for a thread that was asleep before the trace, whose stack does not show it. */
	WAIT_ON_KERNEL_LOCK = 1 << 10,
	/* The thread has read a request that has no answer yet. */
	WAIT_SERVING = 1 << 11,
	/* It writes to the pipe, socket or terminal that is its standard output or error. */
	WAIT_ON_OUTPUT = 1 << 12,
	WAIT_ON_FILE_LOCK = 1 << 13,
};

/* Tells a process's peers apart: the port, and the last two bytes of the address. */
static inline unsigned int peer_mark(unsigned int port, const unsigned char last_bytes[2])
{
	return port << 16 | last_bytes[0] << 8 | last_bytes[1];
}
