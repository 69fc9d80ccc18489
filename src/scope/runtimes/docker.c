/* The state files answer while the daemon hangs; its socket answers wherever the files are. */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/parse.h"
#include "scope/runtimes/runtimes.h"

#define DAEMON_PATIENCE_NS (2 * NS_PER_SECOND)
#define MAX_ANSWER_SIZE (64 << 20)
#define READ_SIZE 65536

/* config.v2.json and the daemon's answer differ only in how they spell the id. */
static void add_from_description(struct containers *containers, json_t *description,
				 const char *path)
{
	const char *id = json_string_value(json_object_get(description, "ID")
						   ?: json_object_get(description, "Id"));
	const char *name, *image;
	double pid;

	(void)path;
	if (id && json_unpack(description, "{s:s, s:{s:F}, s:{s:s}}", "Name", &name, "State", "Pid",
			      &pid, "Config", "Image", &image) == 0)
		containers_add(containers, "docker", id, after_prefix(name, "/") ?: name, image,
			       runtime_confirm_pid(pid, id));
}

/* HTTP/1.0, so that the answer is not chunked and ends with the connection. */
static json_t *ask_daemon(const char *socket_path, const char *resource, struct error *trouble)
{
	cleanup_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	uint64_t deadline_ns = monotonic_ns() + DAEMON_PATIENCE_NS;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", socket_path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    dprintf(fd, "GET %s HTTP/1.0\r\nHost: docker\r\n\r\n", resource) < 0) {
		if (errno != ENOENT && errno != ECONNREFUSED)
			error_from_errno(trouble, "cannot ask Docker at %s", socket_path);
		return NULL;
	}

	ARRAY(char) answer = {};
	ssize_t length = 1;

	while (length > 0 && answer.count < MAX_ANSWER_SIZE &&
	       poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ms_until(deadline_ns)) > 0) {
		length = read(fd, array_extend(&answer, READ_SIZE), READ_SIZE);
		answer.count -= READ_SIZE - (length > 0 ? length : 0);
	}
	array_add(&answer);

	const char *body = strstr(answer.items, "\r\n\r\n");
	json_t *parsed =
		body ? json_loads(body, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;

	if (!parsed)
		error_format(trouble, "Docker at %s gave no answer", socket_path);
	array_free(&answer);
	return parsed;
}

static void add_from_daemon(struct containers *containers, const char *socket_path)
{
	cleanup_json json_t *list =
		ask_daemon(socket_path, "/containers/json", &containers->trouble);
	json_t *entry;
	size_t index;

	json_array_foreach(list, index, entry) {
		const char *id = json_string_value(json_object_get(entry, "Id"));

		if (!id || containers_with_id(containers, id))
			continue;

		cleanup_free char *resource = must_format("/containers/%s/json", id);
		cleanup_json json_t *description =
			ask_daemon(socket_path, resource, &containers->trouble);

		if (!description)
			return;
		add_from_description(containers, description, NULL);
	}
}

void docker_list(struct containers *containers)
{
	cleanup_json json_t *settings = json_load_file("/etc/docker/daemon.json", 0, NULL);
	const char *root = json_string_value(json_object_get(settings, "data-root"));

	runtime_visit_state(containers, root ?: "/var/lib/docker", "containers/*/config.v2.json",
			    add_from_description);
	add_from_daemon(containers,
			after_prefix(getenv("DOCKER_HOST") ?: "", "unix://") ?: "/run/docker.sock");
}
