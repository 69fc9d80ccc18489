#include "scope/neighbours.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

#define FILEID_KERNFS 0xfe
#define DISCOVERY_LIFE_NS (500 * NS_PER_MS)

char *neighbours_path(const struct neighbours *neighbours, uint64_t id)
{
	cleanup_free struct file_handle *handle = must(malloc(sizeof(*handle) + sizeof(id)));
	cleanup_fd int mount =
		file_open(O_RDONLY | O_DIRECTORY, "%s", neighbours->mount->directory);
	cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;

	*handle = (struct file_handle){ .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS };
	memcpy(handle->f_handle, &id, sizeof(id));

	cleanup_fd int fd = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
	cleanup_free char *link = must_format("/proc/self/fd/%d", fd);

	return fd >= 0 && cgroup_open_directory(&cgroup, neighbours->layout, link)
		       ? take_pointer(cgroup.path)
		       : NULL;
}

static void discover(struct neighbours *neighbours)
{
	neighbours->discovered_ns = monotonic_ns();
	table_clear(&neighbours->by_path);
	containers_discover(&neighbours->containers);
	array_for_each(container, &neighbours->containers.all) {
		cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;
		struct error ignored;

		if (!container->pid ||
		    container_open_cgroup(&neighbours->containers, container, neighbours->layout,
					  neighbours->mount, &cgroup, &ignored) < 0 ||
		    cgroup.mount->hierarchy != neighbours->mount->hierarchy)
			continue;
		*(const struct container **)table_find_or_add(&neighbours->by_path, cgroup.path,
							      strlen(cgroup.path),
							      sizeof(container)) = container;
	}
}

const struct container *neighbours_container(struct neighbours *neighbours, const char *path)
{
	if (!neighbours->discovered_ns ||
	    monotonic_ns() - neighbours->discovered_ns > DISCOVERY_LIFE_NS)
		discover(neighbours);
	for (const char *end = path + strlen(path); end; end = memrchr(path, '/', end - path)) {
		const struct container **container =
			table_find(&neighbours->by_path, path, end - path);

		if (container)
			return *container;
	}
	return NULL;
}

void neighbours_release(struct neighbours *neighbours)
{
	containers_release(&neighbours->containers);
	table_clear(&neighbours->by_path);
}
