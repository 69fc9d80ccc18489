#include "scope/freezer.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"

void freezer_open(struct freezer *freezer, const struct target *target,
		  const struct cgroup_layout *layout)
{
	const struct cgroup_mount *opened = NULL;

	array_for_each(mount, &layout->mounts) {
		const char *name = cgroup_freezer_file(mount);

		if (!name || freezer->count == COUNT_OF(freezer->fds) ||
		    (opened && opened->hierarchy == mount->hierarchy))
			continue;

		cleanup_free char *path = target_path_in(target, mount);
		cleanup_free char *directory = path ? cgroup_mount_directory(mount, path) : NULL;
		int fd = directory ? file_open(O_RDONLY, "%s/%s", directory, name) : -1;

		if (fd >= 0) {
			freezer->fds[freezer->count++] = fd;
			opened = mount;
		}
	}
}

bool freezer_is_frozen(const struct freezer *freezer)
{
	for (size_t i = 0; i < freezer->count; i++) {
		char state[128] = "";

		if (pread(freezer->fds[i], state, sizeof(state) - 1, 0) > 0 &&
		    cgroup_state_is_frozen(state))
			return true;
	}
	return false;
}

void freezer_close(struct freezer *freezer)
{
	while (freezer->count)
		close(freezer->fds[--freezer->count]);
}
