/* Each runtime adds what its files say to a round of discovery. */
#pragma once

#include "scope/runtimes/state_files.h"

/* The layers that run processes. */
void oci_scan_root(struct state_files *files, uid_t owner, const char *root);
void containerd_scan(struct state_files *files);
/* What containerd and Docker had an OCI runtime start, below /run or a user's own such folder. */
void containerd_scan_runtimes(struct state_files *files, uid_t owner, const char *run);
state_parser gvisor_parse_state;
void lxc_scan(struct state_files *files, const char *cgroup_root);
void nspawn_scan(struct state_files *files);

/* What containers/storage, which podman and CRI-O share, was configured with. */
struct storage_roots {
	char *graph, *run;
};

void storage_roots_read(struct storage_roots *roots);
void storage_scan_pid_files(struct state_files *files, const struct storage_roots *roots);
/* The engines that know names. They look up the sightings that await a description. */
void podman_scan(struct state_files *files, const struct storage_roots *roots);
char *docker_data_root(void);
/* Returns false if Docker may have containers that its files do not show. */
bool docker_scan(struct state_files *files, const char *data_root);
/* From config.v2.json, or the daemon's answer. */
bool docker_add_description(struct state_file *file, json_t *description);

/* A container as an OCI runtime was given it. */
struct bundle {
	const char *path;
	json_t *annotations;
	json_t *mounts;
};

/* Each fills the sighting in, and returns true, if the bundle is one of its own. */
typedef bool bundle_reader(struct state_file *file, const struct bundle *bundle,
			   struct sighting *sighting);
bundle_reader docker_read_bundle, containerd_read_bundle, crio_read_bundle, podman_read_bundle;

/* Fills the sighting in from the config.json of its bundle. */
void oci_read_config(struct state_file *file, const char *bundle_path, json_t *config,
		     struct sighting *sighting);
/* For a container whose OCI runtime keeps its state elsewhere: `file` holds the pid. */
bool oci_add_from_pid_file(struct state_file *file, const char *id, const char *bundle_path);
/* Makes `bundles` the set of the bundles that this round has seen so far. */
void oci_gather_bundles(const struct state_files *files, struct table *bundles);

/* The namespace, if the bundle is containerd's; else NULL. The caller frees it. */
char *containerd_namespace(const struct bundle *bundle);
bool storage_is_folder(const char *name);
/* ROOT/DRIVER-containers, if the bundle is in containers/storage; else NULL. The caller frees it.
 */
char *storage_folder(const struct bundle *bundle, const char *id);

/* Pieces of parsers. */
const char *json_string_at(const json_t *object, const char *key);
/* NULL for root. The caller frees it. */
char *user_realm(const struct state_file *file);
/* As engines make them: unique anywhere. */
bool is_random_id(const char *id);
/* 0 unless it is a possible pid. */
pid_t pid_from_number(double number);
/* Does nothing if `text` is NULL or empty. */
void replace_text(char **field, const char *text);
/* Takes the string members of an object. */
void container_add_labels(struct container *container, json_t *labels);
/* Both may be NULL. A pod's label wins, unless it is one that runtimes set on everything. */
void container_add_labels_in_pod(struct container *container, json_t *own, json_t *of_pod);
/* Names it by the labels that the kubelet gives every container, if they are there. */
void container_name_by_kubelet(struct container *container, const json_t *labels);
/* The `count`th part of a path from its end, or "". The caller frees it. */
char *path_part_from_end(const char *path, int count);
/* The path without its last `count` parts. The caller frees it. */
char *path_ancestor(const char *path, int count);
