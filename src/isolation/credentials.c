#include "isolation/credentials.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/capabilities.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/root.h"

bool credentials_read(pid_t pid, struct credentials *credentials)
{
	cleanup_free char *status = file_read("/proc/%d/status", pid);
	const char *ids = status ? strstr(status, "\nUid:") : NULL;
	const char *groups = status ? strstr(status, "\nGroups:") : NULL;
	int length;

	/* The fourth of each is the one for files. */
	if (!ids || !groups ||
	    sscanf(ids, " Uid: %*u %*u %*u %u Gid: %*u %*u %*u %u", &credentials->uid,
		   &credentials->gid) != 2)
		return false;
	credentials->group_count = 0;
	for (groups += strlen("\nGroups:");
	     credentials->group_count < MAX_GROUPS &&
	     sscanf(groups, "%u%n", &credentials->groups[credentials->group_count], &length) == 1;
	     groups += length)
		credentials->group_count++;
	return true;
}

/* They stay permitted, so they can be had back. */
static bool enable_capabilities(bool is_enabled)
{
	uint64_t permitted = capabilities_get().permitted;

	return capabilities_set((struct capabilities){ is_enabled ? permitted : 0, permitted });
}

static bool become(const struct credentials *credentials)
{
	/* A tracer that may not change its groups can still open for its own user. */
	if (setgroups(credentials->group_count, credentials->groups) < 0 &&
	    credentials->uid != geteuid())
		return false;
	setfsgid(credentials->gid);
	setfsuid(credentials->uid);
	/* These report no failure, only the id that is in force. */
	return (uint32_t)setfsgid(-1) == credentials->gid &&
	       (uint32_t)setfsuid(-1) == credentials->uid;
}

static int open_if_owned(uid_t uid, int root, const char *path)
{
	cleanup_fd int handle = root_find(root, path);
	struct stat file, top;

	if (handle < 0)
		return handle;
	if (fstat(handle, &file) < 0 || fstat(root, &top) < 0)
		return -errno;
	/* Anybody can write to /tmp. In a user namespace, root is whoever owns the top. */
	if (file.st_uid != uid && file.st_uid != 0 && file.st_uid != top.st_uid)
		return -EPERM;
	return reopen_regular(handle);
}

int credentials_open(const struct credentials *credentials, int root, const char *path)
{
	struct credentials own = { .uid = geteuid(), .gid = getegid() };
	int group_count = getgroups(MAX_GROUPS, own.groups);
	int fd = -EACCES;

	own.group_count = group_count < 0 ? 0 : group_count;
	if (become(credentials) && enable_capabilities(false))
		fd = open_if_owned(credentials->uid, root, path);
	/* The tracer starts another opener. */
	if (!enable_capabilities(true) || !become(&own))
		abort();
	/* A change of user clears it. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return fd;
}
