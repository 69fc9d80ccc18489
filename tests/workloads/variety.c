/* variety [COUNT]: makes each of many different calls COUNT times, and reports their names. */
#include "lib/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each takes a descriptor first, so that -1 makes it harmless. */
/* clang-format off */
#define CALL(name) { #name, SYS_##name }
static const struct {
	const char *name;
	long number;
} calls[] = {
	CALL(accept), CALL(accept4), CALL(bind), CALL(connect), CALL(dup), CALL(dup3),
	CALL(epoll_ctl), CALL(fadvise64), CALL(fallocate), CALL(fchdir), CALL(fchmod), CALL(fchown),
	CALL(fdatasync), CALL(fgetxattr), CALL(flistxattr), CALL(flock), CALL(fremovexattr),
	CALL(fsetxattr), CALL(fstatfs), CALL(fsync), CALL(ftruncate), CALL(getdents64),
	CALL(getpeername), CALL(getsockname), CALL(getsockopt), CALL(inotify_rm_watch),
	CALL(listen), CALL(pread64), CALL(preadv), CALL(pwrite64), CALL(pwritev), CALL(readahead),
	CALL(readv), CALL(recvfrom), CALL(recvmmsg), CALL(recvmsg), CALL(sendfile), CALL(sendmmsg),
	CALL(sendmsg), CALL(sendto), CALL(setsockopt), CALL(shutdown), CALL(splice), CALL(syncfs),
	CALL(tee), CALL(timerfd_gettime), CALL(timerfd_settime), CALL(writev),
};
/* clang-format on */

#define CALL_KINDS (sizeof(calls) / sizeof(calls[0]))

static char *quoted_names(void)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	require(stream, "open_memstream");
	for (size_t i = 0; i < CALL_KINDS; i++)
		fprintf(stream, "%s\"%s\"", i ? ", " : "", calls[i].name);
	require(fclose(stream) == 0, "open_memstream");
	return text;
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 100);
	char *names = quoted_names();

	while (gate_wait()) {
		for (size_t i = 0; i < CALL_KINDS; i++) {
			for (long made = 0; made < count; made++)
				syscall(calls[i].number, -1L, 0L, 0L, 0L, 0L, 0L);
		}
		gate_report("{\"calls\": %ld, \"names\": [%s]}", count * (long)CALL_KINDS, names);
	}
	free(names);
	return 0;
}
