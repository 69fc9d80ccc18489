/* The opener's main loop. It keeps nothing between requests. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/message.h"
#include "base/proc.h"
#include "base/root.h"
#include "isolation/fingerprints.h"
#include "isolation/mapped_file.h"
#include "symbols/stamp.h"

/* Every 64-bit process has the same vDSO, so this process's own will do. */
static int open_vdso(void)
{
	cleanup_free char *maps = file_read("/proc/self/maps");
	cleanup_fd int fd = memfd_create("vdso", MFD_CLOEXEC);
	struct proc_mapping mapping;

	for (char *rest = maps; proc_next_mapping(&rest, &mapping);)
		if (mapping.start == getauxval(AT_SYSINFO_EHDR) &&
		    write(fd, (void *)mapping.start, mapping.end - mapping.start) > 0)
			return take_fd(&fd);
	return -ENOENT;
}

/* Closes `found`, a handle or a negative number. */
static int open_found(int found)
{
	cleanup_fd int handle = found;

	return handle < 0 ? -ENOENT : reopen_regular(handle);
}

static int open_memory(uint32_t tid)
{
	int fd = file_open(O_RDONLY, "/proc/%u/mem", tid);

	return fd < 0 ? -errno : fd;
}

static int open_requested(const struct open_request *request, int root)
{
	switch (request->kind) {
	case OPEN_MAPPED_FILE:
		return mapped_file_open(request, root);
	case OPEN_VDSO:
		return open_vdso();
	case OPEN_BELOW_ROOT:
		return open_found(root_find(root, request->path));
	case OPEN_ON_HOST:
		return open_found(file_open(O_PATH, "%s", request->path));
	case OPEN_AS_USER:
		return credentials_open(&request->credentials, root, request->path);
	case OPEN_MEMORY:
		return open_memory(request->tid);
	default:
		return -EINVAL;
	}
}

static bool serve_open(const struct open_request *request, int root)
{
	struct open_reply reply = {};
	int fd = open_requested(request, root);

	reply.result = fd < 0 ? fd : stamp_read(fd, &reply.stamp);
	if (reply.result == 0 && memcmp(&reply.stamp, &request->known, sizeof(reply.stamp)) == 0)
		reply.result = -EALREADY;
	if (reply.result == 0)
		reply.result =
			message_send(HELPER_HANDOVER_FD, &request->file, sizeof(request->file), fd);
	/* Before the reply, since closing can block too. */
	close_at(&fd);
	return message_send(HELPER_REQUEST_FD, &reply, sizeof(reply), -1) == 0;
}

static bool serve_fingerprints(const struct fingerprint_request *request)
{
	struct fingerprint_reply reply = {};

	fingerprints_take(request, &reply);
	return message_send(HELPER_REQUEST_FD, &reply, sizeof(reply), -1) == 0;
}

static bool serve_request(void)
{
	union {
		struct open_request open;
		struct fingerprint_request fingerprints;
	} request = {};
	cleanup_fd int root = -1;

	if (message_receive(HELPER_REQUEST_FD, &request,
			    offsetof(struct open_request, path) + PATH_MAX - 1, &root, 0) <= 0)
		return false;
	return request.open.kind == OPEN_FINGERPRINTS ? serve_fingerprints(&request.fingerprints)
						      : serve_open(&request.open, root);
}

int opener_main(void)
{
	/* With file capabilities, anybody could start an opener and have it open anything. */
	if (getauxval(AT_SECURE))
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, OPENER_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (serve_request())
		;
	return EXIT_SUCCESS;
}
