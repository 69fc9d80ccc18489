#include "base/file.h"
#include "scope/runtimes/runtimes.h"

/* A quoted value from the storage's configuration. The caller frees it. */
static char *storage_setting(const char *key, const char *fallback)
{
	cleanup_free char *text = file_read("%s", getenv("CONTAINERS_STORAGE_CONF")
							  ?: "/etc/containers/storage.conf");
	cleanup_free char *format = must_format(" %s = %%*[\"']%%m[^\"']", key);
	char *value;

	for (char *rest = text, *line; (line = next_line(&rest));)
		if (sscanf(line, format, &value) == 1)
			return value;
	return must_copy_string(fallback);
}

/* `path` is GRAPHROOT/DRIVER-containers/containers.json; the run root has the same folder. */
static void add_from_store(struct containers *containers, json_t *store, const char *path)
{
	cleanup_free char *run_root = storage_setting("runroot", "/run/containers/storage");
	cleanup_free char *folder = must(strndup(path, strrchr(path, '/') - path));
	json_t *entry;
	size_t index;

	json_array_foreach(store, index, entry) {
		const char *id, *name = NULL, *metadata_text = "{}";

		if (json_unpack(entry, "{s:s, s?[s], s?s}", "id", &id, "names", &name, "metadata",
				&metadata_text) < 0)
			continue;

		cleanup_json json_t *metadata = json_loads(metadata_text, 0, NULL);
		cleanup_free char *pid =
			file_read("%s/%s/%s/userdata/pidfile", run_root, basename(folder), id);

		containers_add(containers, "podman", id, name,
			       json_string_value(json_object_get(metadata, "image-name")),
			       pid ? runtime_confirm_pid(strtol(pid, NULL, 10), id) : 0);
	}
}

void podman_list(struct containers *containers)
{
	cleanup_free char *root = storage_setting("graphroot", "/var/lib/containers/storage");

	/* Containers run with --rm may be in volatile-containers.json. */
	runtime_visit_state(containers, root, "*-containers/*containers.json", add_from_store);
}
