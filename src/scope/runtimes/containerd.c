/* containerd, on its own or below Kubernetes. A bundle is STATE/TASKS/NAMESPACE/ID. */
#include "scope/runtimes/bolt.h"
#include "scope/runtimes/runtimes.h"

#define TASKS "io.containerd.runtime.v2.task"
#define CRI "io.kubernetes.cri."
#define DATABASE "io.containerd.metadata.v1.bolt/meta.db"
#define MAX_USER_NAMESPACES 64

char *containerd_namespace(const struct bundle *bundle)
{
	cleanup_free char *folder = path_part_from_end(bundle->path, 3);

	return strcmp(folder, TASKS) == 0 ? path_part_from_end(bundle->path, 2) : NULL;
}

static void name_by_cri(struct container *container, const json_t *annotations)
{
	const char *type = json_string_at(annotations, CRI "container-type");
	const char *namespace = json_string_at(annotations, CRI "sandbox-namespace");
	const char *pod = json_string_at(annotations, CRI "sandbox-name");

	if (!type)
		return;
	container->is_pause = strcmp(type, "sandbox") == 0;
	if (namespace && pod)
		container->pod = must_format("%s/%s", namespace, pod);
	replace_text(&container->name, json_string_at(annotations, CRI "container-name"));
	replace_text(&container->image, json_string_at(annotations, CRI "image-name"));
}

/* `part` may be NULL. */
static json_t *read_record(int database, const char *namespace, const char *id, const char *part)
{
	return id ? bolt_read_bucket(database, (const char *[]){ "v1", namespace, "containers", id,
								 part, NULL })
		  : NULL;
}

/*
 * The bundle's link `work` leads to ROOT/TASKS/NAMESPACE/ID, but a user's only in their daemon's
 * mount namespace. nerdctl has its DATA/nerdctl/HASH/containers/NAMESPACE/ID beside their root.
 */
static char *find_database(const struct state_file *file, const struct bundle *bundle)
{
	cleanup_free char *data =
		path_ancestor(json_string_at(bundle->annotations, "nerdctl/state-dir") ?: "", 5);

	return file->owner ? must_format("%s/containerd/" DATABASE, data)
			   : must_format("%s/work/../../../" DATABASE, bundle->path);
}

/* Images and labels are only in the database. */
static void read_database(struct state_file *file, const struct bundle *bundle,
			  const char *namespace, struct container *container)
{
	cleanup_free char *path = find_database(file, bundle);
	const char *sandbox = json_string_at(bundle->annotations, CRI "sandbox-id");
	cleanup_fd int database = state_open(file, path);
	cleanup_json json_t *record = read_record(database, namespace, container->id, NULL);
	cleanup_json json_t *pod_labels = read_record(database, namespace, sandbox, "labels");
	cleanup_json json_t *labels =
		read_record(database, namespace, container->id, "labels") ?: json_object();

	json_object_update_missing(labels, bundle->annotations);
	container_add_labels_in_pod(container, labels, pod_labels);
	replace_text(&container->image, json_string_at(record, "image"));
	replace_text(&container->name, json_string_at(labels, "nerdctl/name"));
}

bool containerd_read_bundle(struct state_file *file, const struct bundle *bundle,
			    struct sighting *sighting)
{
	cleanup_free char *namespace = containerd_namespace(bundle);
	struct container *container = &sighting->container;

	if (!namespace)
		return false;
	container->runtime = file->owner ? "rootless-containerd" : "containerd";
	read_database(file, bundle, namespace, container);
	if (file->owner) {
		sighting->realm = must_format("user-%u/%s", file->owner, namespace);
		return true;
	}
	name_by_cri(container, bundle->annotations);
	if (strcmp(namespace, "default") != 0 && strcmp(namespace, "k8s.io") != 0)
		sighting->realm = take_pointer(namespace);
	return true;
}

static bool parse_init_pid(struct state_file *file)
{
	cleanup_free char *bundle_path = path_ancestor(file->path, 1);

	return oci_add_from_pid_file(file, basename(bundle_path), bundle_path);
}

static void scan_tasks(struct state_files *files, const char *state, const struct table *known)
{
	cleanup_state_directory struct state_directory namespaces =
		state_directory_open(files, 0, "%s/" TASKS, state);

	for (const char *namespace; (namespace = state_directory_next(&namespaces));) {
		cleanup_state_directory struct state_directory ids =
			state_directory_open(files, 0, "%s/" TASKS "/%s", state, namespace);

		for (const char *id; (id = state_directory_next(&ids));) {
			cleanup_free char *bundle =
				must_format("%s/" TASKS "/%s/%s", state, namespace, id);

			if (!table_find(known, bundle, strlen(bundle)))
				state_read(files, 0, parse_init_pid, "%s/init.pid", bundle);
		}
	}
}

void containerd_scan_runtimes(struct state_files *files, uid_t owner, const char *run)
{
	static const char *const parents[] = { "containerd/runc", "containerd/runsc",
					       "docker/runtime-runc" };

	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		cleanup_state_directory struct state_directory namespaces =
			state_directory_open(files, owner, "%s/%s", run, parents[i]);

		if (owner)
			namespaces.entries_left = MAX_USER_NAMESPACES;
		for (const char *namespace; (namespace = state_directory_next(&namespaces));) {
			cleanup_free char *root =
				must_format("%s/%s/%s", run, parents[i], namespace);

			oci_scan_root(files, owner, root);
		}
	}
}

/* runc's state stays where it is when containerd's own is moved, and it says more. */
void containerd_scan(struct state_files *files)
{
	static const char *const states[] = { "/run/containerd", "/run/k3s/containerd",
					      "/run/k0s/containerd",
					      "/var/snap/microk8s/common/run/containerd",
					      "/run/docker/containerd/daemon" };
	cleanup(table_clear) struct table known = {};

	containerd_scan_runtimes(files, 0, "/run");
	oci_gather_bundles(files, &known);
	for (size_t i = 0; i < COUNT_OF(states); i++)
		scan_tasks(files, states[i], &known);
}
