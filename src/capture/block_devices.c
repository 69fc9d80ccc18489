#include "capture/block_devices.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/parse.h"
#include "bpf/block_types.h"

#define BY_NAME "/sys/class/block"
#define MAX_MINOR ((1U << DEVICE_MINOR_BITS) - 1)
#define MAX_MAJOR (UINT32_MAX >> DEVICE_MINOR_BITS)

bool block_device_parse(const char **text, uint32_t *device)
{
	char *end;
	unsigned long major = strtoul(*text, &end, 10);

	if (!isdigit((unsigned char)**text) || *end != ':' || !isdigit((unsigned char)end[1]))
		return false;

	unsigned long minor = strtoul(end + 1, &end, 10);

	if (major > MAX_MAJOR || minor > MAX_MINOR)
		return false;
	*device = major << DEVICE_MINOR_BITS | minor;
	*text = end;
	return true;
}

char *block_device_name(uint32_t device)
{
	cleanup_free char *number =
		must_format("%u:%u", device >> DEVICE_MINOR_BITS, device & MAX_MINOR);
	cleanup_free char *link = must_format("/sys/dev/block/%s", number);
	cleanup_free char *directory = realpath(link, NULL);

	return must_copy_string(directory ? basename(directory) : number);
}

/* Device mapper, md and the like pass bios on to other devices, and zram needs no queue. */
static bool has_requests(const char *name)
{
	cleanup_fd int own = file_open(O_PATH, BY_NAME "/%s/mq", name);
	cleanup_fd int of_disk = file_open(O_PATH, BY_NAME "/%s/../mq", name);

	return own >= 0 || of_disk >= 0;
}

static int is_listed(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

static int is_candidate(const struct dirent *entry)
{
	cleanup_free char *size = file_read(BY_NAME "/%s/size", entry->d_name);

	return size && *size != '0' && has_requests(entry->d_name);
}

static int append_names(struct error *err, const char *lead, const char *directory,
			int (*filter)(const struct dirent *))
{
	cleanup_free struct dirent **entries = NULL;
	int count = scandir(directory, &entries, filter, versionsort);

	for (int i = 0; i < count; i++) {
		error_append(err, "%s%s", i ? ", " : lead, entries[i]->d_name);
		free(entries[i]);
	}
	return count;
}

static int list_candidates(struct error *err)
{
	if (append_names(err, "; the devices are: ", BY_NAME, is_candidate) <= 0)
		error_append(err, "; " BY_NAME " lists none");
	return -ENODEV;
}

static char *name_in_sysfs(const char *text)
{
	const char *rest = text;
	struct stat status;
	uint32_t device;

	if (block_device_parse(&rest, &device) && !*rest)
		return block_device_name(device);
	if (strchr(text, '/') && stat(text, &status) == 0 && S_ISBLK(status.st_mode))
		return block_device_name(major(status.st_rdev) << DEVICE_MINOR_BITS |
					 minor(status.st_rdev));
	/* The tracer's own /dev may lack the node. */
	return must_copy_string(after_prefix(text, "/dev/") ?: text);
}

int block_device_find(const char *text, uint32_t *device, struct error *err)
{
	cleanup_free char *name = name_in_sysfs(text);
	cleanup_free char *number = strchr(name, '/') ? NULL : file_read(BY_NAME "/%s/dev", name);
	cleanup_free char *below = must_format(BY_NAME "/%s/slaves", name);

	if (!number || !block_device_parse(&(const char *){ number }, device)) {
		error_format(err, "there is no such block device");
		return list_candidates(err);
	}
	if (has_requests(name))
		return 0;
	error_format(err, "%s has no requests of its own to time", name);
	if (append_names(err, "; its I/O goes to: ", below, is_listed) > 0)
		return -ENODEV;
	return list_candidates(err);
}
