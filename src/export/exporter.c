#include "export/exporter.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "scope/selection.h"
#include "view/prometheus.h"

#define DEFAULT_PROFILE_SECONDS "30"
#define MAX_PROFILE_SECONDS 300

/* Of a copy, so that a slow client holds up neither the trace nor other clients. */
struct scrape {
	struct metrics metrics;
	struct prometheus_cursor cursor;
};

static bool print_scrape(void *state, FILE *body)
{
	struct scrape *scrape = state;

	return view_prometheus_next(&scrape->metrics, &scrape->cursor, body);
}

static void scrape_free(void *state)
{
	metrics_release(&((struct scrape *)state)->metrics);
	free(state);
}

static int answer_metrics(struct exporter *exporter, struct http_request *request)
{
	struct scrape *scrape = must_new(struct scrape);

	pthread_mutex_lock(&exporter->lock);
	scrape->metrics = metrics_copy(&exporter->metrics);
	pthread_mutex_unlock(&exporter->lock);
	request->content_type = "text/plain; version=0.0.4; charset=utf-8";
	request->sequel = (struct http_sequel){ print_scrape, scrape_free, scrape };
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

/* Returns false at the end. */
static bool copy_block(int fd, FILE *to)
{
	char block[65536];
	ssize_t size = read(fd, block, sizeof(block));

	return size > 0 && fwrite(block, 1, size, to);
}

/* Returns false if the client leaves first. */
static bool collect(int output, const struct http_request *request)
{
	struct pollfd sources[] = { { .fd = output, .events = POLLIN },
				    { .fd = request->socket, .events = POLLRDHUP } };

	do
		poll(sources, COUNT_OF(sources), -1);
	while (!sources[1].revents && (!sources[0].revents || copy_block(output, request->body)));
	return !sources[1].revents;
}

/* With the lock held. A client that gives up and asks again may be quicker than the old thread. */
static bool is_profiling(struct exporter *exporter)
{
	while (exporter->profiler &&
	       poll(&(struct pollfd){ .fd = exporter->profile_client, .events = POLLRDHUP }, 1, 0) >
		       0)
		pthread_cond_wait(&exporter->profile_ended, &exporter->lock);
	return exporter->profiler;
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
	exporter->profile_client = request->socket;
	pthread_mutex_unlock(&exporter->lock);

	bool is_wanted = collect(reading, request);

	if (!is_wanted)
		kill(exporter->profiler, SIGKILL);
	waitid(P_PID, exporter->profiler, &(siginfo_t){}, WEXITED | WNOWAIT);
	pthread_mutex_lock(&exporter->lock);
	waitpid(exporter->profiler, &status, 0);
	exporter->profiler = 0;
	pthread_cond_broadcast(&exporter->profile_ended);
	if (!is_wanted) {
		rewind(request->body);
		return refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
			      "the profile was given up, since its connection was closed");
	}
	if (status == 0) {
		request->content_type = "application/octet-stream";
		return MHD_HTTP_OK;
	}
	rewind(request->body);
	lseek(log, 0, SEEK_SET);
	while (copy_block(log, request->body))
		;
	return MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static int answer_profile(struct exporter *exporter, struct http_request *request)
{
	const char *name = http_argument(request, "container"),
		   *seconds = http_argument(request, "seconds") ?: DEFAULT_PROFILE_SECONDS;
	cleanup_free char *container = NULL;
	uint64_t duration_ns;
	int status;

	if (!exporter->serves_profiles)
		return refuse(request, MHD_HTTP_FORBIDDEN,
			      "profiles are off; start ctbpf export with --pprof");
	if (!name || !parse_duration(seconds, &duration_ns) || duration_ns < NS_PER_SECOND ||
	    duration_ns > MAX_PROFILE_SECONDS * NS_PER_SECOND)
		return refuse(
			request, MHD_HTTP_BAD_REQUEST,
			"give container=NAME, and perhaps pod=NAME and seconds= from 1 to 300, or as 1m30s");
	pthread_mutex_lock(&exporter->lock);

	size_t count =
		find_container(&exporter->metrics, name, http_argument(request, "pod"), &container);

	if (!count)
		status = refuse(request, MHD_HTTP_NOT_FOUND,
				"no running container of /metrics has that name or id");
	else if (count > 1)
		status = refuse(request, MHD_HTTP_BAD_REQUEST,
				"several containers have that name; add pod=NAME, or give the id");
	else if (is_profiling(exporter) || exporter->is_stopping)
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

void exporter_init(struct exporter *exporter, void (*print_log_line)(const char *line))
{
	*exporter = (struct exporter){ .server = { .answer = answer,
						   .context = exporter,
						   .listener.socket = -1,
						   .log = { .print = print_log_line,
							    .lock = PTHREAD_MUTEX_INITIALIZER },
						   .connections.lock = PTHREAD_MUTEX_INITIALIZER },
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .profile_ended = PTHREAD_COND_INITIALIZER };
}

void exporter_add_interval(struct exporter *exporter, const struct trace *trace)
{
	pthread_mutex_lock(&exporter->lock);
	metrics_add_interval(&exporter->metrics, trace);
	pthread_mutex_unlock(&exporter->lock);
	export_log_flush(&exporter->server.log, false);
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
