#include "scope/runtimes/docker_socket.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/parse.h"
#include "scope/runtimes/runtimes.h"

#define PATIENCE_NS NS_PER_SECOND
#define LISTING_INTERVAL_NS (50 * NS_PER_MS)
#define BACK_OFF_NS (5 * NS_PER_SECOND)
#define MAX_ANSWER_SIZE (64 << 20)
#define READ_SIZE 65536

static const char *socket_path(void)
{
	return after_prefix(getenv("DOCKER_HOST") ?: "", "unix://") ?: "/run/docker.sock";
}

static bool exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

/* systemd holds the socket of a daemon that is not running, and starts it for the first caller. */
static bool would_start_daemon(void)
{
	return !getenv("DOCKER_HOST") && exists("/run/systemd/units") &&
	       exists("/lib/systemd/system/docker.socket") &&
	       !exists("/run/systemd/units/invocation:docker.service") &&
	       !exists("/run/docker.pid");
}

static void hang_up(struct docker_socket *docker)
{
	if (docker->is_asking)
		close(docker->fd);
	docker->is_asking = false;
	array_free(&docker->answer);
}

static void drop_questions(struct docker_socket *docker)
{
	hang_up(docker);
	array_for_each(id, &docker->ids_to_inspect)
		free(*id);
	array_free(&docker->ids_to_inspect);
	free(take_pointer(docker->problem));
}

static void back_off(struct docker_socket *docker, const char *cause, const char *next_step)
{
	drop_questions(docker);
	docker->problem =
		must_format("cannot ask Docker at %s: %s; %s", socket_path(), cause, next_step);
	docker->next_listing_ns = monotonic_ns() + BACK_OFF_NS;
}

/* HTTP/1.0, so that the answer is not chunked and ends with the connection. */
static bool ask_next(struct docker_socket *docker)
{
	size_t waiting = docker->ids_to_inspect.count;

	if (!waiting && (monotonic_ns() < docker->next_listing_ns || would_start_daemon()))
		return false;

	cleanup_free char *request = must_format(
		"GET /containers/%s%sjson HTTP/1.0\r\nHost: docker\r\n\r\n",
		waiting ? docker->ids_to_inspect.items[waiting - 1] : "", waiting ? "/" : "");
	cleanup_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", socket_path());
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    send(fd, request, strlen(request), MSG_NOSIGNAL) < 0) {
		if (errno == ENOENT || errno == ECONNREFUSED)
			drop_questions(docker);
		else
			back_off(docker, strerror(errno),
				 errno == EACCES ? "use sudo" : "check the daemon");
		return false;
	}
	docker->fd = take_fd(&fd);
	docker->is_asking = true;
	docker->deadline_ns = monotonic_ns() + PATIENCE_NS;
	return true;
}

/* Returns whether the answer has ended. */
static bool receive(struct docker_socket *docker, bool may_wait)
{
	while (poll(&(struct pollfd){ .fd = docker->fd, .events = POLLIN }, 1,
		    may_wait ? ms_until(docker->deadline_ns) : 0) > 0) {
		ssize_t length =
			read(docker->fd, array_extend(&docker->answer, READ_SIZE), READ_SIZE);

		docker->answer.count -= READ_SIZE - (length > 0 ? length : 0);
		if (length <= 0 || docker->answer.count > MAX_ANSWER_SIZE)
			return true;
	}
	if (monotonic_ns() >= docker->deadline_ns)
		back_off(docker, "it gave no answer", "check the daemon");
	return false;
}

/* The listing has no pids, so a container is inspected when it is new or has restarted. */
static bool take_listing(struct docker_socket *docker, json_t *listing)
{
	cleanup(table_clear) struct table listed = {};
	bool has_changed = false;
	json_t *entry;
	size_t index;

	json_array_foreach(listing, index, entry) {
		const char *id = json_string_at(entry, "Id") ?: "";
		const struct state_file *known = table_find(&docker->containers, id, strlen(id));
		pid_t pid =
			known && known->sightings.count ? known->sightings.items->container.pid : 0;

		table_find_or_add(&listed, id, strlen(id), 0);
		if (is_random_id(id) && (!pid || (kill(pid, 0) < 0 && errno == ESRCH)))
			*array_add(&docker->ids_to_inspect) = must_copy_string(id);
	}
	table_for_each(struct state_file, known, &docker->containers) {
		if (table_find(&listed, table_key(known), table_key_size(known)))
			continue;
		state_file_release(known);
		table_remove(&docker->containers, known);
		has_changed = true;
	}
	return has_changed;
}

static void take_description(struct docker_socket *docker, json_t *description)
{
	cleanup_free char *id = docker->ids_to_inspect.items[--docker->ids_to_inspect.count];
	struct state_file *known =
		table_find_or_add(&docker->containers, id, strlen(id), sizeof(*known));

	state_file_release(known);
	known->path = socket_path();
	if (docker_add_description(known, description))
		known->sightings.items->written_ns = clock_read_ns(CLOCK_REALTIME);
}

static bool take_answer(struct docker_socket *docker)
{
	array_add(&docker->answer);

	cleanup_json json_t *body = state_parse_json(strstr(docker->answer.items, "\r\n\r\n"));

	hang_up(docker);
	free(take_pointer(docker->problem));
	docker->next_listing_ns = monotonic_ns() + LISTING_INTERVAL_NS;
	if (body && docker->ids_to_inspect.count) {
		take_description(docker, body);
		return true;
	}
	if (json_is_array(body))
		return take_listing(docker, body);
	back_off(docker, "its answer makes no sense", "check the daemon");
	return false;
}

void docker_socket_scan(struct docker_socket *docker, struct state_files *files, bool may_wait)
{
	while ((docker->is_asking || ask_next(docker)) && receive(docker, may_wait))
		files->has_changed |= take_answer(docker);
	if (docker->problem)
		state_trouble(files, "%s", docker->problem);
	table_for_each(struct state_file, known, &docker->containers) {
		array_for_each(sighting, &known->sightings) {
			/* The daemon still lists it, whatever the clock has done since. */
			if (!docker->problem)
				sighting->written_ns = clock_read_ns(CLOCK_REALTIME);
			*array_add(&files->sightings) = sighting;
		}
	}
}

bool docker_socket_release(struct docker_socket *docker)
{
	bool knew_any = table_count(&docker->containers);

	drop_questions(docker);
	table_for_each(struct state_file, known, &docker->containers)
		state_file_release(known);
	table_clear(&docker->containers);
	return knew_any;
}
