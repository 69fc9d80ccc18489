/* CRI-O puts all that it knows of a container in the annotations of its bundle. */
#include "scope/runtimes/runtimes.h"

#define CRIO "io.kubernetes.cri-o."

static json_t *labels_in(const json_t *annotations)
{
	return state_parse_json(json_string_at(annotations, CRIO "Labels"));
}

/* The sandbox has a bundle even where it has no process. */
static json_t *read_pod_labels(struct state_file *file, const char *folder, const char *sandbox)
{
	cleanup_free char *path = must_format("%s/%s/userdata/config.json", folder, sandbox);
	cleanup_json json_t *config = state_load_json(file, path);

	return labels_in(json_object_get(config, "annotations"));
}

bool crio_read_bundle(struct state_file *file, const struct bundle *bundle,
		      struct sighting *sighting)
{
	struct container *container = &sighting->container;
	const json_t *annotations = bundle->annotations;
	cleanup_free char *folder = storage_folder(bundle, container->id);
	const char *type = json_string_at(annotations, CRIO "ContainerType") ?: "";
	const char *sandbox = json_string_at(annotations, CRIO "SandboxID");

	/* A user's files cannot make a container pass for one of Kubernetes'. */
	if (!folder || file->owner ||
	    strcmp(json_string_at(annotations, "io.container.manager") ?: "", "cri-o") != 0)
		return false;
	container->runtime = "cri-o";
	container->is_pause = strcmp(type, "sandbox") == 0;
	container_name_by_kubelet(container, annotations);
	replace_text(&container->image, json_string_at(annotations, CRIO "ImageName"));

	cleanup_json json_t *labels = labels_in(annotations);
	cleanup_json json_t *pod_labels = sandbox ? read_pod_labels(file, folder, sandbox) : NULL;

	container_add_labels_in_pod(container, labels, pod_labels);
	return true;
}
