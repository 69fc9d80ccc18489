/* LXC keeps no state files. Its cgroups are at the top of the tree, where only root can make them.
 */
#include <fcntl.h>
#include <fts.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/proc.h"
#include "scope/runtimes/runtimes.h"

#define PAYLOAD "lxc.payload."
/* An init system moves itself a level or two down. */
#define MAX_INIT_DEPTH 3

DEFINE_CLEANUP(FTS *, fts_close)

static void find_oldest_in(const char *directory, struct container *container)
{
	cleanup_fd int fd = file_open(O_PATH | O_DIRECTORY, "%s", directory);
	cleanup_free char *pids = cgroup_read_pids(fd);

	for (char *rest = pids, *line; (line = next_line(&rest));) {
		pid_t pid = strtol(line, NULL, 10);
		struct proc_stat stat;

		if (!proc_read_stat(pid, &stat) || stat.is_dead)
			continue;
		/* A tick is long enough for a process to start others. */
		if (!container->pid || stat.start_ticks < container->start_ticks ||
		    (stat.start_ticks == container->start_ticks &&
		     proc_status_number(pid, "NSpid") == 1)) {
			container->pid = pid;
			container->start_ticks = stat.start_ticks;
		}
	}
}

static void find_first_process(const char *directory, struct container *container)
{
	cleanup(fts_close_at) FTS *tree = fts_open((char *[]){ (char *)directory, NULL },
						   FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D)
			continue;
		find_oldest_in(entry->fts_path, container);
		if (entry->fts_level == MAX_INIT_DEPTH)
			fts_set(tree, entry, FTS_SKIP);
	}
}

/* A cgroup gets a number added if an old one is in the way; the monitor's title does not. */
static void name_by_monitor(struct container *container)
{
	cleanup_free char *title =
		file_read("/proc/%ld/cmdline", proc_status_number(container->pid, "PPid"));

	if (title && after_prefix(title, "[lxc monitor] ") &&
	    after_prefix(container->id, strrchr(title, ' ') + 1))
		replace_text(&container->id, strrchr(title, ' ') + 1);
}

static bool parse_payload(struct state_file *file)
{
	const char *cgroup = basename(file->path);
	struct container found = {};

	find_first_process(file->path, &found);
	file->is_provisional = !found.pid;
	if (!found.pid)
		return true;

	struct container *container =
		&state_add_sighting(file, "lxc", cgroup + strlen(PAYLOAD))->container;

	container->pid = found.pid;
	container->start_ticks = found.start_ticks;
	container->cgroup_name = must_format("/%s", cgroup);
	name_by_monitor(container);
	return true;
}

void lxc_scan(struct state_files *files, const char *cgroup_root)
{
	cleanup_state_directory struct state_directory cgroups =
		state_directory_open(files, 0, "%s", cgroup_root);

	for (const char *name; (name = state_directory_next(&cgroups));)
		if (after_prefix(name, PAYLOAD) && name[strlen(PAYLOAD)])
			state_read(files, 0, parse_payload, "%s/%s", cgroup_root, name);
}
