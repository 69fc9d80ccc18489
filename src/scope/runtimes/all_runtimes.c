/* One round of asking every runtime. */
#include <glob.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "scope/runtimes/docker_socket.h"
#include "scope/runtimes/merge.h"
#include "scope/runtimes/processes.h"
#include "scope/runtimes/runtimes.h"

#define INITIAL_PID_NAMESPACE_INODE 0xEFFFFFFCU
#define SETTINGS_LIFETIME_NS NS_PER_SECOND

/* Where to look. It seldom changes, and is slow to find out. */
struct settings {
	uint64_t expiry_ns;
	struct storage_roots storage;
	char *docker_root;
	struct cgroup_layout layout;
	/* podman's runtime directories for users who have no session. */
	glob_t sessionless;
	bool is_in_pid_namespace;
};

struct discovery {
	struct settings settings;
	struct state_files files;
	struct table processes;
	struct docker_socket docker;
	bool is_incomplete;
};

static void settings_release(struct settings *settings)
{
	free(settings->storage.graph);
	free(settings->storage.run);
	free(settings->docker_root);
	globfree(&settings->sessionless);
	*settings = (struct settings){ .layout = settings->layout };
}

static void settings_refresh(struct settings *settings)
{
	struct stat pidns;

	if (monotonic_ns() < settings->expiry_ns)
		return;
	settings_release(settings);
	settings->expiry_ns = monotonic_ns() + SETTINGS_LIFETIME_NS;
	storage_roots_read(&settings->storage);
	settings->docker_root = docker_data_root();
	glob("/tmp/{podman,storage}-run-*", GLOB_BRACE, NULL, &settings->sessionless);
	settings->is_in_pid_namespace = stat("/proc/self/ns/pid", &pidns) == 0 &&
					pidns.st_ino != INITIAL_PID_NAMESPACE_INODE;
}

static void scan_runtime_directory(struct state_files *files, const char *directory)
{
	cleanup_free char *runc = must_format("%s/runc", directory);
	cleanup_free char *crun = must_format("%s/crun", directory);
	struct stat status;

	if (lstat(directory, &status) < 0 || !S_ISDIR(status.st_mode))
		return;
	oci_scan_root(files, status.st_uid, runc);
	oci_scan_root(files, status.st_uid, crun);
	containerd_scan_runtimes(files, status.st_uid, directory);
}

static void scan_users(struct state_files *files, const glob_t *sessionless)
{
	cleanup_state_directory struct state_directory users =
		state_directory_open(files, 0, "/run/user");

	for (const char *user; (user = state_directory_next(&users));) {
		cleanup_free char *directory = must_format("/run/user/%s", user);

		scan_runtime_directory(files, directory);
	}
	for (size_t i = 0; i < sessionless->gl_pathc; i++)
		scan_runtime_directory(files, sessionless->gl_pathv[i]);
}

/* An engine writes a name before it starts a process. Read the other way round, none is missed. */
static void scan(struct discovery *discovery)
{
	const struct settings *settings = &discovery->settings;
	struct state_files *files = &discovery->files;

	oci_scan_root(files, 0, "/run/runc");
	oci_scan_root(files, 0, "/run/crun");
	oci_scan_root(files, 0, "/run/runsc");
	containerd_scan(files);
	storage_scan_pid_files(files, &settings->storage);
	if (settings->layout.mounts.count)
		lxc_scan(files, settings->layout.mounts.items->directory);
	nspawn_scan(files);
	scan_users(files, &settings->sessionless);

	podman_scan(files, &settings->storage);
	if (docker_scan(files, settings->docker_root))
		files->has_changed |= docker_socket_release(&discovery->docker);
	else
		docker_socket_scan(&discovery->docker, files, files->round == 1);
}

void containers_discover(struct containers *containers)
{
	if (!containers->discovery)
		containers->discovery = must_new(struct discovery);

	struct discovery *discovery = containers->discovery;
	struct state_files *files = &discovery->files;

	settings_refresh(&discovery->settings);
	state_files_begin(files, &containers->trouble);
	if (!discovery->settings.layout.mounts.count)
		cgroup_layout_read(&discovery->settings.layout, &containers->trouble);
	scan(discovery);
	state_files_end(files);
	if (first_processes_sweep(&discovery->processes, files->has_changed) ||
	    files->has_changed || discovery->is_incomplete)
		discovery->is_incomplete =
			sightings_merge(files, &discovery->processes, containers);

	array_for_each(container, &containers->all)
		if (container_is_sandboxed(container) && !*containers->trouble.message)
			container_explain_sandbox(container, &containers->trouble);
	if (containers->is_for_user)
		*containers->trouble.message = '\0';
	/* A runtime inside the same namespace, as in Docker in Docker, has pids that do make sense.
	 */
	if (discovery->settings.is_in_pid_namespace && !table_count(&containers->by_pid))
		error_format(
			&containers->trouble,
			"ctbpf is in a pid namespace of its own, where the host's containers cannot be seen; run its container with --pid=host (hostPID: true) and with the host's /run and /var/lib");
}

void containers_release(struct containers *containers)
{
	struct discovery *discovery = take_pointer(containers->discovery);

	containers_clear(containers);
	if (!discovery)
		return;
	settings_release(&discovery->settings);
	cgroup_layout_release(&discovery->settings.layout);
	state_files_release(&discovery->files);
	first_processes_release(&discovery->processes);
	docker_socket_release(&discovery->docker);
	free(discovery);
}
