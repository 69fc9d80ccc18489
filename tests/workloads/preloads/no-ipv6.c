/* Preloaded into ctbpf, answers as a kernel that was booted with ipv6.disable=1. */
#include <dlfcn.h>
#include <errno.h>
#include <sys/socket.h>

int socket(int domain, int type, int protocol)
{
	typeof(&socket) real_socket = dlsym(RTLD_NEXT, "socket");

	if (domain != AF_INET6)
		return real_socket(domain, type, protocol);
	errno = EAFNOSUPPORT;
	return -1;
}
