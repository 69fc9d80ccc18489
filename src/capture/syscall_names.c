#include "capture/syscall_names.h"

#include <seccomp.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

#if defined(__x86_64__)
#define COMPAT_ARCH SCMP_ARCH_X86
#else
#define COMPAT_ARCH SCMP_ARCH_ARM
#endif

#define MAX_SUGGESTED_DISTANCE 2

char *syscall_name(enum call_abi abi, int number)
{
	/* libseccomp has names for negative numbers of its own making. */
	char *name = number < 0
			     ? NULL
			     : seccomp_syscall_resolve_num_arch(
				       abi == ABI_COMPAT ? COMPAT_ARCH : SCMP_ARCH_NATIVE, number);

	return name ?: must_format("syscall_%d", number);
}

bool syscall_choose(const char *name, bool chosen[ABI_COUNT][MAX_CHOSEN_CALL])
{
	bool found = false;

	for (int abi = 0; abi < ABI_COUNT; abi++) {
		for (int number = 0; number < MAX_CHOSEN_CALL; number++) {
			cleanup_free char *candidate = syscall_name(abi, number);

			if (strcasecmp(candidate, name) == 0)
				found = chosen[abi][number] = true;
		}
	}
	return found;
}

char *syscall_suggest(const char *name)
{
	size_t best_distance = MAX_SUGGESTED_DISTANCE + 1;
	char *best = NULL;

	for (int number = 0; number < MAX_CHOSEN_CALL; number++) {
		cleanup_free char *candidate =
			seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
		size_t distance = candidate ? text_edit_distance(name, candidate) : best_distance;

		if (distance < best_distance) {
			best_distance = distance;
			free(best);
			best = take_pointer(candidate);
		}
	}
	return best;
}
