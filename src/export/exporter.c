#include "export/exporter.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "scope/selection.h"
#include "view/prometheus.h"

#define DEFAULT_PROFILE_SECONDS "30"
#define MAX_PROFILE_SECONDS 300

static int answer_metrics(struct exporter *exporter, struct http_request *request)
{
	request->content_type = "text/plain; version=0.0.4; charset=utf-8";
	pthread_mutex_lock(&exporter->lock);
	view_prometheus(&exporter->metrics, request->body);
	pthread_mutex_unlock(&exporter->lock);
	return MHD_HTTP_OK;
}

static int refuse(struct http_request *request, int status, const char *why)
{
	fprintf(request->body, "%s\n", why);
	return status;
}

/* Only what is exported can be profiled. Returns how many match, and one of them as -c takes it. */
static size_t find_container(const struct metrics *metrics, const char *name, const char *pod,
			     char **found)
{
	struct selector selectors[] = { { SELECT_CONTAINER, (char *)name },
					{ SELECT_POD, (char *)pod } };
	struct selection selection = { .selectors = { selectors, pod ? 2 : 1, 0 } };
	size_t count = 0;

	table_for_each(struct target_metrics, target, &metrics->targets) {
		char *const *strings = target->strings;
		struct container container = { .id = strings[TARGET_ID],
					       .name = strings[TARGET_NAME],
					       .pod = strings[TARGET_POD] };

		if (!target->has_ended && *strings[TARGET_RUNTIME] &&
		    selection_choose(&selection, &container) == CHOICE_SELECTED && !count++)
			*found =
				must_format("%s://%s", strings[TARGET_RUNTIME], strings[TARGET_ID]);
	}
	return count;
}

/* A process of its own, so that a container's files and stacks never weigh on the metrics. */
static pid_t start_profiler(const struct exporter *exporter, const char *container,
			    const char *seconds, int output, int log)
{
	const char *arguments[] = { "ctbpf",
				    "profile",
				    "--format",
				    "pprof",
				    "--container",
				    container,
				    "--duration",
				    seconds,
				    exporter->socket_path ? "--socket" : NULL,
				    exporter->socket_path,
				    NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

	int failure =
		posix_spawn(&pid, "/proc/self/exe", &actions, NULL, (char **)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	return failure ? 0 : pid;
}

static void copy_all(int fd, FILE *to)
{
	char block[65536];

	for (ssize_t size; (size = read(fd, block, sizeof(block))) > 0;)
		fwrite(block, 1, size, to);
}

/* With the lock held, which it lets go while it waits. */
static int run_profiler(struct exporter *exporter, struct http_request *request,
			const char *container, const char *seconds)
{
	int ends[2] = { -1, -1 }, status;
	bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
	cleanup_fd int reading = ends[0];
	cleanup_fd int writing = ends[1];
	cleanup_fd int log = memfd_create("log", MFD_CLOEXEC);

	exporter->profiler = has_pipe && log >= 0
				     ? start_profiler(exporter, container, seconds, writing, log)
				     : 0;
	if (!exporter->profiler)
		return refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot start a process");
	close_at(&writing);
	pthread_mutex_unlock(&exporter->lock);
	copy_all(reading, request->body);
	waitid(P_PID, exporter->profiler, &(siginfo_t){}, WEXITED | WNOWAIT);
	pthread_mutex_lock(&exporter->lock);
	waitpid(exporter->profiler, &status, 0);
	exporter->profiler = 0;
	if (status == 0) {
		request->content_type = "application/octet-stream";
		return MHD_HTTP_OK;
	}
	rewind(request->body);
	lseek(log, 0, SEEK_SET);
	copy_all(log, request->body);
	return MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static int answer_profile(struct exporter *exporter, struct http_request *request)
{
	const char *name = http_argument(request, "container"),
		   *seconds = http_argument(request, "seconds") ?: DEFAULT_PROFILE_SECONDS;
	cleanup_free char *container = NULL;
	int status;

	if (!exporter->serves_profiles)
		return refuse(request, MHD_HTTP_FORBIDDEN,
			      "profiles are off; start ctbpf export with --pprof");
	if (!name || !parse_count(seconds, 1, MAX_PROFILE_SECONDS, &(uint64_t){ 0 }))
		return refuse(
			request, MHD_HTTP_BAD_REQUEST,
			"give container=NAME, and perhaps pod=NAME and seconds= from 1 to 300");
	pthread_mutex_lock(&exporter->lock);

	size_t count =
		find_container(&exporter->metrics, name, http_argument(request, "pod"), &container);

	if (!count)
		status = refuse(request, MHD_HTTP_NOT_FOUND,
				"no running container of /metrics has that name or id");
	else if (count > 1)
		status = refuse(request, MHD_HTTP_BAD_REQUEST,
				"several containers have that name; add pod=NAME, or give the id");
	else if (exporter->profiler || exporter->is_stopping)
		status = refuse(request, MHD_HTTP_TOO_MANY_REQUESTS,
				"another profile is being taken; try again when it is done");
	else
		status = run_profiler(exporter, request, container, seconds);
	pthread_mutex_unlock(&exporter->lock);
	return status;
}

static int answer(void *context, struct http_request *request)
{
	if (strcmp(request->path, "/metrics") == 0 || strcmp(request->path, "/metrics/") == 0)
		return answer_metrics(context, request);
	if (strcmp(request->path, "/debug/pprof/profile") == 0)
		return answer_profile(context, request);
	return refuse(
		request, strcmp(request->path, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
		"ctbpf serves /metrics, and with --pprof /debug/pprof/profile?container=NAME");
}

void exporter_init(struct exporter *exporter)
{
	*exporter = (struct exporter){
		.server = { .answer = answer, .context = exporter, .socket = -1 },
		.lock = PTHREAD_MUTEX_INITIALIZER
	};
}

void exporter_add_interval(struct exporter *exporter, const struct trace *trace)
{
	pthread_mutex_lock(&exporter->lock);
	metrics_add_interval(&exporter->metrics, trace);
	pthread_mutex_unlock(&exporter->lock);
}

void exporter_release(struct exporter *exporter)
{
	pthread_mutex_lock(&exporter->lock);
	exporter->is_stopping = true;
	if (exporter->profiler)
		kill(exporter->profiler, SIGTERM);
	pthread_mutex_unlock(&exporter->lock);
	http_stop(&exporter->server);
	metrics_release(&exporter->metrics);
}
