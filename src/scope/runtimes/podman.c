/* podman's names are in the store that holds a container's bundle, wherever that is. */
#include "scope/runtimes/runtimes.h"

bool podman_read_bundle(struct state_file *file, const struct bundle *bundle,
			struct sighting *sighting)
{
	struct container *container = &sighting->container;
	const char *type = json_string_at(bundle->annotations, "io.kubernetes.cri-o.ContainerType");

	(void)file;
	sighting->store = storage_folder(bundle, container->id);
	if (!sighting->store)
		return false;
	sighting->awaits_description = true;
	container->runtime = "podman";
	container->is_pause = type && strcmp(type, "sandbox") == 0;
	container_add_labels(container, bundle->annotations);
	if (file->owner)
		sighting->realm = must_format("user-%u", file->owner);
	return true;
}

static bool parse_store(struct state_file *file)
{
	cleanup_json json_t *store = state_load_json(file, file->path);
	json_t *entry;
	size_t index;

	json_array_foreach(store, index, entry) {
		cleanup_json json_t *metadata = state_parse_json(json_string_at(entry, "metadata"));
		const char *id = json_string_at(entry, "id");

		/* Only CRI-O's have a pod here. */
		if (!id || !*id || json_object_get(metadata, "pod-id"))
			continue;

		struct sighting *sighting = state_add_sighting(file, "podman", id);

		sighting->is_description = true;
		if (file->owner)
			sighting->realm = must_format("user-%u", file->owner);
		replace_text(&sighting->container.name,
			     json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
		replace_text(&sighting->container.image, json_string_at(metadata, "image-name"));
	}
	return store;
}

static void read_store(struct state_files *files, uid_t owner, const char *folder)
{
	state_read(files, owner, parse_store, "%s/containers.json", folder);
	/* Containers run with --rm may be here. */
	state_read(files, owner, parse_store, "%s/volatile-containers.json", folder);
}

static void read_stores_below(struct state_files *files, const char *root)
{
	cleanup_state_directory struct state_directory folders =
		state_directory_open(files, 0, "%s", root);

	for (const char *name; (name = state_directory_next(&folders));) {
		cleanup_free char *folder = must_format("%s/%s", root, name);

		if (storage_is_folder(name))
			read_store(files, 0, folder);
	}
}

void podman_scan(struct state_files *files, const struct storage_roots *roots)
{
	size_t count = files->sightings.count;

	read_stores_below(files, roots->graph);
	/* A transient store keeps its list here. */
	read_stores_below(files, roots->run);
	for (size_t i = 0; i < count; i++) {
		const struct sighting *task = files->sightings.items[i];

		if (task->store && strcmp(task->container.runtime, "podman") == 0)
			read_store(files, task->container.owner, task->store);
	}
}
