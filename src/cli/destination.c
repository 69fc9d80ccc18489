#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/ending.h"

#define DEFAULT_WIDTH 80

static bool has_utf8_locale(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	bool is_utf8 = locale && strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;

	if (locale)
		freelocale(locale);
	return is_utf8;
}

struct output output_for(FILE *file, const struct invocation *invocation)
{
	struct winsize window = {};
	bool is_terminal = ioctl(fileno(file), TIOCGWINSZ, &window) == 0;

	return (struct output){
		.file = file,
		.command = invocation->command->name,
		.probes = invocation->command->probes,
		.has_intervals = invocation->interval_ns,
		.unicode = has_utf8_locale(),
		.colour = is_terminal && !*(getenv("NO_COLOR") ?: "") &&
			  strcmp(getenv("TERM") ?: "", "dumb") != 0,
		.width = window.ws_col ?: DEFAULT_WIDTH,
	};
}

static int cannot_write(const struct destination *destination, struct error *err)
{
	return error_from_errno(err, "cannot write to %s", destination->path ?: "standard output");
}

int destination_open(struct destination *destination, const struct invocation *invocation,
		     struct error *err)
{
	FILE *file = stdout;

	/* A rolling window is read back. */
	int access = O_CLOEXEC | (invocation->keep_last_ns ? O_RDWR : O_WRONLY);

	destination->path = invocation->output_path;
	if (destination->path) {
		int fd = open(destination->path, access | O_CREAT | O_EXCL,
			      destination->is_private ? 0600 : 0666);

		destination->was_created = fd >= 0;
		if (destination->was_created)
			ending_removes(destination->path);
		else if (errno == EEXIST)
			fd = open(destination->path, access);
		if (fd < 0)
			return cannot_write(destination, err);
		file = must(fdopen(fd, "w"));
	}
	destination->output = output_for(file, invocation);
	if (invocation->format == FORMAT_PPROF && isatty(fileno(file)))
		return error_set(
			err, -EINVAL,
			"pprof is binary, and this is a terminal; write it to a file with -o cpu.pprof");
	return 0;
}

int destination_claim(struct destination *destination, struct error *err)
{
	int fd = fileno(destination->output.file);
	struct stat status;

	destination->is_claimed = true;
	ending_removes(NULL);
	if (!destination->path || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	if ((destination->is_private && status.st_mode & 0077 &&
	     fchmod(fd, status.st_mode & 0700) < 0) ||
	    ftruncate(fd, 0) < 0)
		return cannot_write(destination, err);
	return 0;
}

int destination_flush(struct destination *destination, struct error *err)
{
	if (fflush(destination->output.file) == 0 && !ferror(destination->output.file))
		return 0;
	if (errno != EPIPE)
		return cannot_write(destination, err);
	destination->is_closed = true;
	return 0;
}

void destination_close(struct destination *destination)
{
	if (!destination->path || !destination->output.file)
		return;
	fclose(destination->output.file);
	if (destination->was_created && !destination->is_claimed)
		unlink(destination->path);
	ending_removes(NULL);
}
