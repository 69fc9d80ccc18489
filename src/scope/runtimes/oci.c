/* runc and crun, on their own or below an engine. A bundle's path tells whose container it is. */
#include <fnmatch.h>

#include "base/parse.h"
#include "scope/runtimes/runtimes.h"

static void read_bundle(struct state_file *file, const struct bundle *bundle,
			struct sighting *sighting)
{
	static bundle_reader *const readers[] = { docker_read_bundle, containerd_read_bundle,
						  crio_read_bundle, podman_read_bundle };

	sighting->bundle = must_copy_string(bundle->path);
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		if (readers[i](file, bundle, sighting))
			return;
	container_add_labels(&sighting->container, bundle->annotations);
	sighting->realm = user_realm(file);
}

void oci_read_config(struct state_file *file, const char *bundle_path, json_t *config,
		     struct sighting *sighting)
{
	struct bundle bundle = { bundle_path, json_object_get(config, "annotations"),
				 json_object_get(config, "mounts") };

	read_bundle(file, &bundle, sighting);
}

/* The directory gives the id, as it does for the runtime itself. */
static struct sighting *add_process(struct state_file *file, const char *runtime, double pid,
				    double start_ticks)
{
	cleanup_free char *id = path_part_from_end(file->path, 2);
	struct sighting *sighting = state_add_sighting(file, runtime, id);

	if (start_ticks >= 1 && start_ticks < (double)INT64_MAX) {
		sighting->container.pid = pid_from_number(pid);
		sighting->container.start_ticks = start_ticks;
	}
	return sighting;
}

/* runc keeps the annotations as KEY=VALUE, and adds the bundle's path to them. */
static json_t *annotations_of_runc(json_t *labels)
{
	json_t *annotations = json_object(), *label;
	size_t index;

	json_array_foreach(labels, index, label) {
		cleanup_free char *key = must_copy_string(json_string_value(label) ?: "");
		char *value = key;

		strsep(&value, "=");
		if (value)
			json_object_set_new(annotations, key, json_string(value));
	}
	return annotations;
}

static bool parse_runc_state(struct state_file *file)
{
	cleanup_json json_t *state = state_load_json(file, file->path);
	json_t *config, *directory;
	double pid, start_ticks;
	const char *controller;

	if (!state)
		return false;
	if (json_unpack(state, "{s:F, s:F, s:o}", "init_process_pid", &pid, "init_process_start",
			&start_ticks, "config", &config) < 0)
		return state_fail(file, "%s is not a state file of runc", file->path);

	struct sighting *sighting = add_process(file, "runc", pid, start_ticks);
	cleanup_json json_t *annotations = annotations_of_runc(json_object_get(config, "labels"));
	cleanup_free char *path = must_copy_string(json_string_at(annotations, "bundle") ?: "");

	json_object_foreach(json_object_get(state, "cgroup_paths"), controller, directory)
		if (json_is_string(directory))
			*array_add(&sighting->container.cgroup_directories) =
				must_copy_string(json_string_value(directory));
	json_object_del(annotations, "bundle");
	read_bundle(file, &(struct bundle){ path, annotations, json_object_get(config, "mounts") },
		    sighting);
	return true;
}

static bool parse_crun_status(struct state_file *file)
{
	cleanup_free char *directory = path_ancestor(file->path, 1);
	cleanup_free char *config_path = must_format("%s/config.json", directory);
	cleanup_json json_t *status = state_load_json(file, file->path);
	cleanup_json json_t *config = status ? state_load_json(file, config_path) : NULL;
	const char *bundle_path, *cgroup = json_string_at(status, "cgroup-path");
	double pid, start_ticks;

	if (!config)
		return false;
	if (json_unpack(status, "{s:F, s:F, s:s}", "pid", &pid, "process-start-time", &start_ticks,
			"bundle", &bundle_path) < 0)
		return state_fail(file, "%s is not a state file of crun", file->path);

	struct sighting *sighting = add_process(file, "crun", pid, start_ticks);

	if (cgroup && *cgroup)
		sighting->container.cgroup_name = must_format("/%s", cgroup + strspn(cgroup, "/"));
	oci_read_config(file, bundle_path, config, sighting);
	return true;
}

void oci_scan_root(struct state_files *files, uid_t owner, const char *root)
{
	cleanup_state_directory struct state_directory ids =
		state_directory_open(files, owner, "%s", root);

	/* An engine may be told to run crun or runsc in runc's place. */
	for (const char *id; (id = state_directory_next(&ids));)
		if (fnmatch("*_sandbox:*.state", id, 0) == 0)
			state_read(files, owner, gvisor_parse_state, "%s/%s", root, id);
		else if (!state_read(files, owner, parse_runc_state, "%s/%s/state.json", root, id))
			state_read(files, owner, parse_crun_status, "%s/%s/status", root, id);
}

bool oci_add_from_pid_file(struct state_file *file, const char *id, const char *bundle_path)
{
	cleanup_free char *config_path = must_format("%s/config.json", bundle_path);
	cleanup_free char *text = state_load_text(file, file->path);
	cleanup_json json_t *config = text ? state_load_json(file, config_path) : NULL;
	const char *cgroup = json_string_at(json_object_get(config, "linux"), "cgroupsPath");
	uint64_t pid;

	if (!config)
		return false;
	if (!parse_count(text, 1, INT32_MAX, &pid))
		return state_fail(file, "%s holds no pid", file->path);

	struct sighting *sighting = state_add_sighting(file, "runc", id);

	sighting->container.pid = pid;
	/* Under systemd it is SLICE:PREFIX:ID, which becomes PREFIX-ID.scope. */
	replace_text(&sighting->container.cgroup_name, cgroup && *cgroup == '/' ? cgroup : id);
	oci_read_config(file, bundle_path, config, sighting);
	return true;
}

void oci_gather_bundles(const struct state_files *files, struct table *bundles)
{
	array_for_each(sighting, &files->sightings)
		if ((*sighting)->bundle && !(*sighting)->container.owner)
			table_find_or_add(bundles, (*sighting)->bundle, strlen((*sighting)->bundle),
					  0);
}
