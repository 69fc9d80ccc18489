/*
 * gVisor's runsc keeps a file ID_sandbox:SANDBOX_ID.state for each container. The host has no
 * process of the container, only those of the sandbox, which a pod's containers share.
 */
#include "base/file.h"
#include "base/proc.h"
#include "scope/runtimes/runtimes.h"

/* The file has no start time. */
static uint64_t start_ticks_of_sandbox(pid_t pid)
{
	cleanup_free char *title = file_read("/proc/%d/cmdline", pid);
	struct proc_stat stat;

	return title && strcmp(title, "runsc-sandbox") == 0 && proc_read_stat(pid, &stat)
		       ? stat.start_ticks
		       : 0;
}

bool gvisor_parse_state(struct state_file *file)
{
	cleanup_json json_t *state = state_load_json(file, file->path);
	const char *id, *bundle_path, *status;
	json_t *config;

	if (!state)
		return false;
	if (json_unpack(state, "{s:s, s:s, s:s, s:o}", "id", &id, "bundleDir", &bundle_path,
			"status", &status, "spec", &config) < 0)
		return state_fail(file, "%s is not a state file of runsc", file->path);

	struct sighting *sighting = state_add_sighting(file, "runsc", id);
	pid_t pid = pid_from_number(
		json_number_value(json_object_get(json_object_get(state, "sandbox"), "pid")));

	sighting->is_sandboxed = true;
	if (strcmp(status, "stopped") != 0 &&
	    (sighting->container.start_ticks = start_ticks_of_sandbox(pid)))
		sighting->container.pid = pid;
	oci_read_config(file, bundle_path, config, sighting);
	return true;
}
