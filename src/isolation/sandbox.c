#include "isolation/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/capabilities.h"
#include "base/cleanup.h"
#include "base/memory.h"

#define NOBODY 65534
/* Files are mapped read-only, which this does not count. */
#define MAX_DATA_SIZE (UINT64_C(2) << 30)

/* Needs CAP_SYS_ADMIN. Without it, the filter below still refuses to open any path. */
static void enter_empty_root(void)
{
	cleanup_fd int filesystem = fsopen("tmpfs", FSOPEN_CLOEXEC);

	if (filesystem < 0 || fsconfig(filesystem, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return;

	cleanup_fd int root = fsmount(filesystem, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	if (root >= 0 && fchdir(root) == 0 && chroot(".") < 0)
		return;
}

static bool drop_privilege(void)
{
	/* A tracer that may not change its user still sheds every capability. */
	if (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
	    setresuid(NOBODY, NOBODY, NOBODY) < 0 && errno != EPERM)
		return false;
	return capabilities_set((struct capabilities){}) && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static bool filter_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(read),	   SCMP_SYS(pread64),	 SCMP_SYS(lseek),  SCMP_SYS(close),
		SCMP_SYS(fstat),   SCMP_SYS(mmap),	 SCMP_SYS(munmap), SCMP_SYS(mremap),
		SCMP_SYS(madvise), SCMP_SYS(mprotect),	 SCMP_SYS(brk),	   SCMP_SYS(recvmsg),
		SCMP_SYS(sendmsg), SCMP_SYS(exit_group), SCMP_SYS(futex),  SCMP_SYS(clock_gettime),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	bool ok = filter;

	for (size_t i = 0; ok && i < COUNT_OF(allowed); i++)
		ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
	/* glibc's fstat(), and libelf's look at a descriptor's flags. */
	ok = ok &&
	     seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(newfstatat), 1,
			      SCMP_A3_32(SCMP_CMP_EQ, AT_EMPTY_PATH, 0)) == 0 &&
	     seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
			      SCMP_A1_32(SCMP_CMP_EQ, F_GETFD, 0)) == 0 &&
	     seccomp_load(filter) == 0;
	seccomp_release(filter);
	return ok;
}

bool sandbox_enter(void)
{
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_DATA_SIZE, MAX_DATA_SIZE });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	enter_empty_root();
	/* Changing the user clears the death signal, so that comes after. */
	return drop_privilege() && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && filter_calls();
}
