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

static uint64_t read_count(const char *name, const char *attribute)
{
	cleanup_free char *path = must_format(BY_NAME "/%s/%s", name, attribute);

	return file_read_number(path, 0);
}

struct chosen_device block_device_locate(uint32_t device)
{
	struct chosen_device chosen = { .number = device };
	cleanup_free char *name = block_device_name(device);
	cleanup_free char *disk = file_read(BY_NAME "/%s/../dev", name);

	if (read_count(name, "partition") && disk &&
	    block_device_parse(&(const char *){ disk }, &chosen.disk)) {
		chosen.first_sector = read_count(name, "start");
		chosen.sector_count = read_count(name, "size");
	}
	return chosen;
}

static bool disk_has(const char *name, const char *attribute)
{
	cleanup_fd int fd = file_open(O_PATH, BY_NAME "/%s/%s%s", name,
				      read_count(name, "partition") ? "../" : "", attribute);

	return fd >= 0;
}

/*
 * Device mapper, md and the like pass bios on to other devices, and zram needs no queue. An NVMe
 * namespace may have no queue either, and then has the requests of its hidden paths.
 */
static bool has_requests(const char *name)
{
	return disk_has(name, "mq") || disk_has(name, "nsid");
}

static int is_listed(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

static int is_candidate(const struct dirent *entry)
{
	return read_count(entry->d_name, "size") && !read_count(entry->d_name, "hidden") &&
	       has_requests(entry->d_name);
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
		error_format(
			err, "%s",
			read_count(name, "hidden")
				? "it is only one path to an NVMe namespace, so name the namespace"
				: "there is no such block device");
		return list_candidates(err);
	}
	if (has_requests(name))
		return 0;
	error_format(err, "%s has no requests of its own to time", name);
	if (append_names(err, "; its I/O goes to: ", below, is_listed) > 0)
		return -ENODEV;
	return list_candidates(err);
}
