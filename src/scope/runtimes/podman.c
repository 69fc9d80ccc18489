/* podman's names are in the store that holds a container's bundle, wherever that is. */
#include "scope/runtimes/bolt.h"
#include "scope/runtimes/runtimes.h"

#define POD_ID_PREFIX_LENGTH 12

static json_t *read_config(int database, const char *kind, const char *id)
{
	cleanup_json json_t *record =
		id ? bolt_read_bucket(database, (const char *[]){ kind, id, NULL }) : NULL;

	return state_parse_json(json_string_at(record, "config"));
}

/* Labels and pods are only in podman's database, and a newer podman may keep that in SQLite. */
static void read_database(struct state_file *file, const struct bundle *bundle,
			  struct sighting *sighting)
{
	struct container *container = &sighting->container;
	cleanup_free char *root = path_ancestor(sighting->store, 1);
	cleanup_free char *path = must_format("%s/libpod/bolt_state.db", root);
	cleanup_fd int database = state_open(file, path);
	cleanup_json json_t *config = read_config(database, "ctr", container->id);
	cleanup_json json_t *pod = read_config(database, "pod", json_string_at(config, "pod"));
	cleanup_json json_t *labels = json_object();

	json_object_update(labels, bundle->annotations);
	json_object_update(labels, json_object_get(config, "labels"));
	container_add_labels_in_pod(container, labels, json_object_get(pod, "labels"));
	replace_text(&container->pod, json_string_at(pod, "name"));
	container->is_pause |= json_is_true(json_object_get(config, "pause"));
}

bool podman_read_bundle(struct state_file *file, const struct bundle *bundle,
			struct sighting *sighting)
{
	struct container *container = &sighting->container;
	const char *type = json_string_at(bundle->annotations, "io.kubernetes.cri-o.ContainerType");

	sighting->store = storage_folder(bundle, container->id);
	if (!sighting->store)
		return false;
	sighting->awaits_description = true;
	sighting->realm = user_realm(file);
	container->runtime = "podman";
	container->is_pause = type && strcmp(type, "sandbox") == 0;
	/* The pod's name or its id, whichever the container was made with. */
	replace_text(&container->pod,
		     json_string_at(bundle->annotations, "io.kubernetes.cri-o.SandboxID"));
	read_database(file, bundle, sighting);
	return true;
}

static bool is_infra_name(const char *name)
{
	return name && strspn(name, "0123456789abcdef") == POD_ID_PREFIX_LENGTH &&
	       strcmp(name + POD_ID_PREFIX_LENGTH, "-infra") == 0;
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
		sighting->realm = user_realm(file);
		replace_text(&sighting->container.name,
			     json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
		replace_text(&sighting->container.image, json_string_at(metadata, "image-name"));
		sighting->container.is_pause = is_infra_name(sighting->container.name);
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
