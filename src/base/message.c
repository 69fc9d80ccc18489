#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

int message_send(int socket, const void *bytes, size_t size, int fd)
{
	union one_descriptor control = { .space = {} };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)bytes, size },
				  .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

ssize_t message_receive(int socket, void *bytes, size_t capacity, int *fd, int flags)
{
	union one_descriptor control = { .space = {} };
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, capacity }, .msg_iovlen = 1 };

	if (fd) {
		*fd = -1;
		message.msg_control = &control;
		message.msg_controllen = CMSG_LEN(sizeof(*fd));
	}

	ssize_t size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);

	if (size < 0)
		return -errno;
	if (fd && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return size;
}

bool socket_address(struct sockaddr_un *address, const char *path)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	errno = ENAMETOOLONG;
	return memccpy(address->sun_path, path, '\0', sizeof(address->sun_path));
}

int socket_connect(const char *path)
{
	cleanup_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;

	if (fd < 0 || !socket_address(&address, path) ||
	    connect(fd, (void *)&address, sizeof(address)) < 0)
		return -errno;
	return take_fd(&fd);
}
