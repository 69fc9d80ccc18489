#include <limits.h>

#include "base/parse.h"
#include "scope/runtimes/runtimes.h"

#define RANDOM_ID_LENGTH 64

const char *json_string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

pid_t pid_from_number(double number)
{
	return number >= 1 && number <= INT_MAX ? (pid_t)number : 0;
}

void replace_text(char **field, const char *text)
{
	if (!text || !*text)
		return;
	free(*field);
	*field = must_copy_string(text);
}

void container_add_labels(struct container *container, json_t *labels)
{
	const char *key;
	json_t *value;

	json_object_foreach(labels, key, value)
		if (json_is_string(value))
			*array_add(&container->labels) =
				must_format("%s=%s", key, json_string_value(value));
}

void container_add_labels_in_pod(struct container *container, json_t *own, json_t *of_pod)
{
	cleanup_json json_t *labels = json_object();
	const char *key;
	json_t *value;

	json_object_update(labels, own);
	json_object_foreach(of_pod, key, value)
		if (!after_prefix(key, "io.kubernetes.") &&
		    !after_prefix(key, "io.cri-containerd."))
			json_object_set(labels, key, value);
	container_add_labels(container, labels);
}

void container_name_by_kubelet(struct container *container, const json_t *labels)
{
	const char *namespace = json_string_at(labels, "io.kubernetes.pod.namespace");
	const char *pod = json_string_at(labels, "io.kubernetes.pod.name");

	if (!namespace || !pod)
		return;
	free(container->pod);
	container->pod = must_format("%s/%s", namespace, pod);
	replace_text(&container->name, json_string_at(labels, "io.kubernetes.container.name"));
}

char *path_ancestor(const char *path, int count)
{
	char *copy = must_copy_string(path);

	while (count--)
		*(strrchr(copy, '/') ?: copy) = '\0';
	return copy;
}

char *path_part_from_end(const char *path, int count)
{
	cleanup_free char *ancestor = path_ancestor(path, count - 1);

	return must_copy_string(basename(ancestor));
}

bool is_random_id(const char *id)
{
	return strlen(id) == RANDOM_ID_LENGTH && strspn(id, "0123456789abcdef") == RANDOM_ID_LENGTH;
}

char *user_realm(const struct state_file *file)
{
	return file->owner ? must_format("user-%u", file->owner) : NULL;
}
