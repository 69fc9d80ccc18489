#include "base/proc.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#define PF_KTHREAD 0x00200000

bool proc_read_stat(pid_t pid, struct proc_stat *stat)
{
	cleanup_free char *text = file_read("/proc/%d/stat", pid);
	/* The name may hold anything, brackets too. */
	const char *name = text ? strchr(text, '(') : NULL;
	const char *name_end = text ? strrchr(text, ')') : NULL;
	unsigned int flags, threads;
	char state;

	if (!name || !name_end ||
	    sscanf(name_end,
		   ") %c %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %u %*s %" SCNu64,
		   &state, &flags, &threads, &stat->start_ticks) != 4)
		return false;
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(name_end - name - 1), name + 1);
	stat->is_dead = (state == 'Z' || state == 'X') && threads <= 1;
	stat->is_kernel_thread = flags & PF_KTHREAD;
	return true;
}

int64_t proc_started_ns(const struct proc_stat *stat)
{
	return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
	       stat->start_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

int64_t proc_first_seen_ns(pid_t pid)
{
	cleanup_free char *path = must_format("/proc/%d", pid);
	struct stat status;

	return stat(path, &status) == 0
		       ? (int64_t)(status.st_mtim.tv_sec * NS_PER_SECOND) + status.st_mtim.tv_nsec
		       : INT64_MAX;
}

long proc_status_number(pid_t pid, const char *key)
{
	cleanup_free char *text = file_read("/proc/%d/status", pid);
	size_t length = strlen(key);

	for (char *rest = text, *line; (line = next_line(&rest));) {
		const char *last = strrchr(line, '\t');

		if (last && strncmp(line, key, length) == 0 && line[length] == ':')
			return strtol(last, NULL, 10);
	}
	return -1;
}

bool proc_is_still_blocked(pid_t tid, uint64_t times)
{
	cleanup_free char *text = file_read("/proc/%d/status", tid);
	cleanup_free char *line = must_format("\nvoluntary_ctxt_switches:\t%" PRIu64 "\n", times);

	return text && !strstr(text, "\nState:\tR") && strstr(text, line);
}

bool proc_next_mapping(char **text, struct proc_mapping *mapping)
{
	char *line = next_line(text), permissions[5];
	unsigned int major, minor;
	int path_at = 0;

	if (!line || sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			    &mapping->start, &mapping->end, permissions, &mapping->offset, &major,
			    &minor, &mapping->ino, &path_at) != 7)
		return false;
	mapping->dev = makedev(major, minor);
	mapping->is_executable = strchr(permissions, 'x');
	mapping->path = line + path_at;
	return true;
}
