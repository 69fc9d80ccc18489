/* CRI-O puts all that it knows of a container in the annotations of its bundle. */
#include "scope/runtimes/runtimes.h"

#define CRIO "io.kubernetes.cri-o."

static void add_labels(struct container *container, const json_t *annotations)
{
	cleanup_json json_t *labels = state_parse_json(json_string_at(annotations, CRIO "Labels"));

	container_add_labels(container, labels);
}

/* The sandbox has a bundle even where it has no process. */
static void add_pod_labels(struct state_file *file, struct container *container, const char *folder,
			   const char *sandbox)
{
	cleanup_free char *path = must_format("%s/%s/userdata/config.json", folder, sandbox);
	cleanup_json json_t *config = state_load_json(file, path);

	add_labels(container, json_object_get(config, "annotations"));
}

bool crio_read_bundle(struct state_file *file, const struct bundle *bundle,
		      struct sighting *sighting)
{
	struct container *container = &sighting->container;
	const json_t *annotations = bundle->annotations;
	cleanup_free char *folder = storage_folder(bundle, container->id);
	const char *type = json_string_at(annotations, CRIO "ContainerType") ?: "";
	const char *sandbox = json_string_at(annotations, CRIO "SandboxID");

	if (!folder ||
	    strcmp(json_string_at(annotations, "io.container.manager") ?: "", "cri-o") != 0)
		return false;
	container->runtime = "cri-o";
	container->is_pause = strcmp(type, "sandbox") == 0;
	container_name_by_kubelet(container, annotations);
	replace_text(&container->image, json_string_at(annotations, CRIO "ImageName"));
	add_labels(container, annotations);
	if (sandbox && !container->is_pause)
		add_pod_labels(file, container, folder, sandbox);
	return true;
}
