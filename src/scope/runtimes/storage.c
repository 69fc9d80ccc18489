/* containers/storage, below podman and CRI-O. A bundle is ROOT/DRIVER-containers/ID/userdata. */
#include <fnmatch.h>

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

static char *read_graph_root(void)
{
	return storage_setting("graphroot", "/var/lib/containers/storage");
}

void storage_roots_read(struct storage_roots *roots)
{
	roots->graph = read_graph_root();
	roots->run = storage_setting("runroot", "/run/containers/storage");
}

bool storage_is_folder(const char *name)
{
	return fnmatch("*-containers", name, 0) == 0;
}

char *storage_folder(const struct bundle *bundle, const char *id)
{
	cleanup_free char *folder = path_ancestor(bundle->path, 2);
	cleanup_free char *expected = must_format("%s/%s/userdata", folder, id);

	return storage_is_folder(folder) && strcmp(expected, bundle->path) == 0
		       ? take_pointer(folder)
		       : NULL;
}

/* CRI-O's bundle is beside the pid file, and podman's at the same place below the graph root. */
static bool parse_pid_file(struct state_file *file)
{
	cleanup_free char *beside = path_ancestor(file->path, 1);
	cleanup_free char *id = path_part_from_end(file->path, 3);
	cleanup_free char *folder = path_part_from_end(file->path, 4);
	cleanup_free char *graph_root = read_graph_root();
	cleanup_free char *stored = must_format("%s/%s/%s/userdata", graph_root, folder, id);

	/* A pid file with no bundle was left by a container that is gone. */
	if (!oci_add_from_pid_file(file, id, beside))
		oci_add_from_pid_file(file, id, stored);
	return true;
}

void storage_scan_pid_files(struct state_files *files, const struct storage_roots *roots)
{
	cleanup_state_directory struct state_directory folders =
		state_directory_open(files, 0, "%s", roots->run);
	cleanup(table_clear) struct table known = {};

	array_for_each(sighting, &files->sightings)
		table_find_or_add(&known, (*sighting)->container.id,
				  strlen((*sighting)->container.id), 0);
	for (const char *folder; (folder = state_directory_next(&folders));) {
		if (!storage_is_folder(folder))
			continue;

		cleanup_state_directory struct state_directory ids =
			state_directory_open(files, 0, "%s/%s", roots->run, folder);

		for (const char *id; (id = state_directory_next(&ids));)
			if (!table_find(&known, id, strlen(id)))
				state_read(files, 0, parse_pid_file, "%s/%s/%s/userdata/pidfile",
					   roots->run, folder, id);
	}
}
