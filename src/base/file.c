#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"

static int open_formatted(int flags, const char *path_format, va_list arguments)
{
	char path[PATH_MAX];

	if (vsnprintf(path, sizeof(path), path_format, arguments) >= (int)sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	return open(path, flags | O_CLOEXEC, 0600);
}

int file_open(int flags, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	int fd = open_formatted(flags, path_format, arguments);
	va_end(arguments);
	return fd;
}

static char *read_and_close(int fd)
{
	if (fd < 0)
		return NULL;

	cleanup_file FILE *file = must(fdopen(fd, "r"));
	cleanup_free char *text = NULL;
	size_t capacity = 0;

	if (getdelim(&text, &capacity, '\0', file) >= 0)
		return take_pointer(text);
	return ferror(file) ? NULL : must_copy_string("");
}

char *file_read(const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	int fd = open_formatted(O_RDONLY, path_format, arguments);
	va_end(arguments);
	return read_and_close(fd);
}

char *file_read_at(int directory, const char *name)
{
	return read_and_close(openat(directory, name, O_RDONLY | O_CLOEXEC));
}

long file_read_number(const char *path, long fallback)
{
	cleanup_free char *text = file_read("%s", path);

	return text && *text ? strtol(text, NULL, 10) : fallback;
}

char *next_line(char **text)
{
	return *text && **text ? strsep(text, "\n") : NULL;
}

int write_all(int fd, const void *bytes, size_t size)
{
	for (ssize_t count; size; size -= count, bytes = (const char *)bytes + count)
		if ((count = write(fd, bytes, size)) < 0)
			return -errno;
	return 0;
}

int make_folders_above(const char *path)
{
	cleanup_free char *copy = must_copy_string(path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(copy, 0700) < 0 && errno != EEXIST)
			return -errno;
	}
	return 0;
}
