#include <errno.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "isolation/protocol.h"

int handover_receive(uint32_t wanted)
{
	/* A helper that was given up on may have left a file in the queue. */
	for (;;) {
		cleanup_fd int fd = -1;
		uint32_t number;

		if (message_receive(HELPER_HANDOVER_FD, &number, sizeof(number), &fd,
				    MSG_DONTWAIT) <= 0)
			return -ENOENT;
		if (number == wanted)
			return fd < 0 ? -EMFILE : take_fd(&fd);
	}
}
