#include "serve/privileges.h"

#include <sys/prctl.h>

#include "base/capabilities.h"
#include "base/file.h"

/* docs/security.md says what each is for. */
#define NEEDED                                                                                  \
	(CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_IPC_LOCK) |             \
	 CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH) |                         \
	 CAPABILITY(CAP_CHECKPOINT_RESTORE) | CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) | \
	 CAPABILITY(CAP_KILL))

int privileges_shed(struct error *err)
{
	uint64_t permitted = capabilities_get().permitted, kept = permitted & NEEDED;

	/* From 3 on, Debian's and Ubuntu's kernels keep perf events for this capability. */
	if (file_read_number("/proc/sys/kernel/perf_event_paranoid", 0) >= 3 ||
	    !(kept & CAPABILITY(CAP_BPF)))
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
