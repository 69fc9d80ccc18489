#include "base/capabilities.h"

#include <sys/syscall.h>
#include <unistd.h>

struct capabilities capabilities_get(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, sets);
	return (struct capabilities){ (uint64_t)sets[1].effective << 32 | sets[0].effective,
				      (uint64_t)sets[1].permitted << 32 | sets[0].permitted };
}

bool capabilities_set(struct capabilities wanted)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
		{ wanted.effective, wanted.permitted, 0 },
		{ wanted.effective >> 32, wanted.permitted >> 32, 0 }
	};

	return syscall(SYS_capset, &header, sets) == 0;
}

bool has_capability(int capability)
{
	return capabilities_get().effective & CAPABILITY(capability);
}
