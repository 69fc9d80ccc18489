/* podman's names are in the store that holds a container's bundle, wherever that is. */
#include "scope/runtimes/bolt.h"
#include "scope/runtimes/runtimes.h"
#include "scope/runtimes/sqlite.h"

#define POD_ID_PREFIX_LENGTH 12

/* Where each kind of database has the JSON of a container, or of a pod. */
struct config_place {
	const char *bucket, *table;
	unsigned int column;
};

static const struct config_place of_container = { "ctr", "ContainerConfig", 3 };
static const struct config_place of_pod = { "pod", "PodConfig", 2 };

static json_t *read_config(int database, const struct config_place *place, const char *id)
{
	if (!id)
		return NULL;

	cleanup_free char *row = sqlite_read_text(database, place->table, id, place->column);
	cleanup_json json_t *record =
		bolt_read_bucket(database, (const char *[]){ place->bucket, id, NULL });

	return state_parse_json(row ?: json_string_at(record, "config"));
}

/* podman mounts RUN_ROOT/DRIVER-containers/ID/userdata/.containerenv. */
static char *find_run_root(const struct bundle *bundle)
{
	json_t *mount;
	size_t index;

	json_array_foreach(bundle->mounts, index, mount) {
		const char *source = json_string_at(mount, "source") ?: "";

		if (strcmp(basename(source), ".containerenv") == 0)
			return path_ancestor(source, 4);
	}
	return NULL;
}

/* Labels and pods are only in podman's database: SQLite since 4.8, and bbolt before. */
static void read_database(struct state_file *file, const struct bundle *bundle,
			  struct sighting *sighting)
{
	struct container *container = &sighting->container;
	cleanup_free char *root = path_ancestor(sighting->store, 1);
	cleanup_free char *transient_root = find_run_root(bundle);
	const char *const places[][2] = { { root, "db.sql" },
					  { root, "libpod/db.sql" },
					  { root, "libpod/bolt_state.db" },
					  { transient_root, "db.sql" } };
	cleanup_json json_t *config = NULL;
	cleanup_json json_t *pod = NULL;
	cleanup_json json_t *labels = json_object();

	for (size_t i = 0; i < COUNT_OF(places) && places[i][0] && !config; i++) {
		cleanup_free char *path = must_format("%s/%s", places[i][0], places[i][1]);
		cleanup_fd int database = state_open(file, path);

		config = read_config(database, &of_container, container->id);
		pod = read_config(database, &of_pod, json_string_at(config, "pod"));
	}
	json_object_update(labels, bundle->annotations);
	json_object_update(labels, json_object_get(config, "labels"));
	container_add_labels_in_pod(container, labels, json_object_get(pod, "labels"));
	replace_text(&container->pod, json_string_at(pod, "name"));
	/* The second holds the unit of `podman kube play` open. */
	container->is_pause |= json_is_true(json_object_get(config, "pause")) ||
			       json_is_true(json_object_get(config, "isService"));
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
	/* Failing the database: the pod's name or id, or the id of its infra container. */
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
