#include "recording/segment_names.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define NAME_FORMAT "%Y%m%dT%H%M%S."

struct segment_file segment_named_for(uint64_t start_ns)
{
	struct segment_file file = { .start_ns = start_ns - start_ns % NS_PER_MS };
	struct tm utc;
	size_t length = strftime(file.name, sizeof(file.name), NAME_FORMAT,
				 gmtime_r(&(time_t){ start_ns / NS_PER_SECOND }, &utc));

	snprintf(file.name + length, sizeof(file.name) - length, "%03uZ.rec",
		 (unsigned int)(start_ns % NS_PER_SECOND / NS_PER_MS));
	return file;
}

static int compare_starts(const void *left, const void *right)
{
	const struct segment_file *a = left, *b = right;

	return compare_numbers(a->start_ns, b->start_ns);
}

int segments_list(int folder, segment_list *segments)
{
	cleanup_fd int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	cleanup_dir DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	if (!entries)
		return -errno;
	take_fd(&fd);
	segments->count = 0;
	for (struct dirent *entry; (entry = readdir(entries));) {
		struct tm utc = {};
		struct stat status;
		const char *rest = strptime(entry->d_name, NAME_FORMAT, &utc);

		if (!rest)
			continue;

		struct segment_file file = segment_named_for(timegm(&utc) * NS_PER_SECOND +
							     strtoul(rest, NULL, 10) * NS_PER_MS);

		if (strcmp(file.name, entry->d_name) != 0 ||
		    fstatat(folder, file.name, &status, 0) < 0 || !S_ISREG(status.st_mode))
			continue;
		file.size = status.st_size;
		*array_add(segments) = file;
	}
	array_sort(segments, compare_starts);
	return 0;
}
