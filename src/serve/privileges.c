#include "serve/privileges.h"

#include <sys/prctl.h>

#include "base/capabilities.h"
#include "kernel/checks.h"

/* docs/security.md says what each is for. */
#define NEEDED                                                                                  \
	(CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_IPC_LOCK) |             \
	 CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH) |                         \
	 CAPABILITY(CAP_CHECKPOINT_RESTORE) | CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) | \
	 CAPABILITY(CAP_KILL))

int privileges_shed(struct error *err)
{
	uint64_t permitted = capabilities_get().permitted, kept = permitted & NEEDED;

	if (perf_needs_admin() || !(kept & CAPABILITY(CAP_BPF)))
		kept |= permitted & CAPABILITY(CAP_SYS_ADMIN);
	/* This fails without CAP_SETPCAP, and then the flag below does the same. */
	for (int number = 0; number < 64; number++)
		if (!(kept & CAPABILITY(number)))
			prctl(PR_CAPBSET_DROP, number);
	if (!capabilities_set((struct capabilities){ kept, kept }) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_from_errno(err, "cannot drop capabilities");
	return 0;
}
