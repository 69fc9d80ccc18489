/* Docker's own files, which answer while the daemon hangs. */
#include <fcntl.h>

#include "base/parse.h"
#include "scope/runtimes/runtimes.h"

#define ROOTLESS "rootless-docker"

/* Docker mounts DATA_ROOT/containers/ID/hostname and the like, so a moved data root is found. */
static char *find_data_root(const struct bundle *bundle, const char *id)
{
	cleanup_free char *own = must_format("/containers/%s/", id);
	json_t *mount;
	size_t index;

	json_array_foreach(bundle->mounts, index, mount) {
		const char *source = json_string_at(mount, "source") ?: "";
		const char *end = strstr(source, own);

		if (end)
			return must(strndup(source, end - source));
	}
	return NULL;
}

/* A user's files cannot make a container pass for one of the machine's engine. */
static const char *runtime_of(const struct state_file *file)
{
	return file->owner ? ROOTLESS : "docker";
}

bool docker_read_bundle(struct state_file *file, const struct bundle *bundle,
			struct sighting *sighting)
{
	cleanup_free char *namespace = containerd_namespace(bundle);

	/* With remapped users it is moby-UID.GID. */
	if (!namespace || (strcmp(namespace, "moby") != 0 && !after_prefix(namespace, "moby-")))
		return false;
	sighting->container.runtime = runtime_of(file);
	sighting->realm = user_realm(file);
	sighting->awaits_description = true;
	sighting->store = find_data_root(bundle, sighting->container.id);
	return true;
}

/* config.v2.json and the daemon's answer differ only in how they spell the id. */
bool docker_add_description(struct state_file *file, json_t *description)
{
	const char *id = json_string_at(description, "ID") ?: json_string_at(description, "Id");
	const char *name, *image;
	json_t *labels = NULL;
	double pid;

	if (!id || json_unpack(description, "{s:s, s:{s:F}, s:{s:s, s?o}}", "Name", &name, "State",
			       "Pid", &pid, "Config", "Image", &image, "Labels", &labels) < 0)
		return state_fail(file, "%s does not describe a Docker container", file->path);

	struct sighting *sighting = state_add_sighting(file, runtime_of(file), id);
	struct container *container = &sighting->container;

	sighting->is_description = true;
	sighting->realm = user_realm(file);
	container->pid = pid_from_number(pid);
	container->is_pause = strcmp(json_string_at(labels, "io.kubernetes.docker.type") ?: "",
				     "podsandbox") == 0;
	replace_text(&container->name, after_prefix(name, "/") ?: name);
	replace_text(&container->image, image);
	replace_text(&container->cgroup_name, id);
	container_add_labels(container, labels);
	if (!file->owner)
		container_name_by_kubelet(container, labels);
	return true;
}

static bool parse_config(struct state_file *file)
{
	cleanup_json json_t *description = state_load_json(file, file->path);

	return description && docker_add_description(file, description);
}

static bool read_config(struct state_files *files, uid_t owner, const char *data_root,
			const char *id)
{
	return state_read(files, owner, parse_config, "%s/containers/%s/config.v2.json", data_root,
			  id);
}

char *docker_data_root(void)
{
	cleanup_json json_t *settings = json_load_file("/etc/docker/daemon.json", 0, NULL);

	return must_copy_string(json_string_at(settings, "data-root") ?: "/var/lib/docker");
}

bool docker_scan(struct state_files *files, const char *data_root)
{
	cleanup_state_directory struct state_directory ids =
		state_directory_open(files, 0, "%s/containers", data_root);
	size_t count = files->sightings.count, tasks = 0, described = 0;

	for (const char *id; (id = state_directory_next(&ids));)
		read_config(files, 0, data_root, id);
	for (size_t i = 0; i < count; i++) {
		const struct sighting *task = files->sightings.items[i];

		if (task->store && strcmp(task->container.runtime, ROOTLESS) == 0)
			read_config(files, task->container.owner, task->store, task->container.id);
		if (strcmp(task->container.runtime, "docker") != 0)
			continue;
		tasks++;
		described += read_config(files, 0, task->store ?: data_root, task->container.id);
	}
	if (tasks)
		return described == tasks;
	return ids.stream && !getenv("DOCKER_HOST") && access("/run/docker", F_OK) == 0;
}
