#include "serve/server.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/ending.h"
#include "serve/acceptor.h"
#include "serve/privileges.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
#define STOP_PATIENCE_NS (5 * NS_PER_SECOND)

/* What is needed to hold a running session against a new policy. */
struct tenancy {
	char *account;
	struct caller caller;
	struct containers own; /* a copy of the caller's, if it has one */
	struct trace_spec trace_spec;
	uint64_t reach, shows_kernel, max_duration_ns;
};

struct server {
	const struct server_options *options;
	struct acceptor acceptor;
	int signal_fd, turnstile_fd;
	const char *policy_path;
	struct policy policy;
	struct containers containers;
	struct cgroup_layout layout;
	struct table tenancies; /* by the session's pid */
	struct table starts;	/* by account, in this minute */
	uint64_t minute_began_ns;
	struct gate *gate; /* NULL while no trace has a pass */
};

static void tenancy_remove(struct server *server, struct tenancy *tenancy)
{
	gate_revoke(&server->gate, &tenancy->trace_spec.capture.pass);
	free(tenancy->account);
	containers_clear(&tenancy->own);
	selection_release(&tenancy->trace_spec.selection);
	table_remove(&server->tenancies, tenancy);
}

static void server_release(struct server *server)
{
	table_for_each(struct tenancy, tenancy, &server->tenancies)
		tenancy_remove(server, tenancy);
	table_clear(&server->starts);
	acceptor_close(&server->acceptor);
	close_at(&server->signal_fd);
	close_at(&server->turnstile_fd);
	policy_release(&server->policy);
	containers_release(&server->containers);
	cgroup_layout_release(&server->layout);
}

static pid_t pid_of(const struct tenancy *tenancy)
{
	return *(const pid_t *)table_key(tenancy);
}

static int check_room(struct server *server, const char *account, const struct rules *rules,
		      struct error *err)
{
	const struct policy_value *values = rules->values;
	uint64_t running = 0;

	if (monotonic_ns() - server->minute_began_ns >= MINUTE_NS) {
		server->minute_began_ns = monotonic_ns();
		table_clear(&server->starts);
	}
	table_for_each(struct tenancy, tenancy, &server->tenancies)
		running += strcmp(tenancy->account, account) == 0;

	uint64_t *starts =
		table_find_or_add(&server->starts, account, strlen(account), sizeof(*starts));
	const struct policy_value *reached =
		running >= values[SETTING_MAX_TRACES].number   ? &values[SETTING_MAX_TRACES]
		: *starts >= values[SETTING_MAX_STARTS].number ? &values[SETTING_MAX_STARTS]
		: table_count(&server->tenancies) >= values[SETTING_TOTAL_TRACES].number
			? &values[SETTING_TOTAL_TRACES]
			: NULL;

	if (reached)
		return error_set(err, -EBUSY,
				 "the server's policy allows no more traces just now: %s",
				 reached->rule);
	++*starts;
	return 0;
}

/* For any other trace, the gate would be one more program that every event passes in vain. */
static bool can_be_fenced(const struct server *server, const struct grant *grant)
{
	const struct selection *selection = &grant->trace_spec->selection;
	bool names_only_cgroups = selection->selectors.count && !selection_watches(selection);

	array_for_each(selector, &selection->selectors)
		names_only_cgroups &=
			selector->kind == SELECT_CONTAINER || selector->kind == SELECT_CGROUP;
	return server->layout.mounts.count &&
	       server->layout.mounts.items->hierarchy == HIERARCHY_V2 &&
	       (names_only_cgroups ||
		(grant->caller->container && grant->reach.number != REACH_HOST));
}

/* Takes over the trace spec. */
static int start_session(struct server *server, const struct grant *grant, const char *account,
			 struct error *err)
{
	struct capture_options *options = &grant->trace_spec->capture;

	options->turnstile_fd = server->turnstile_fd;
	if (can_be_fenced(server, grant))
		options->pass = gate_issue(&server->gate, capture_gate_kinds(options));

	pid_t parent = getpid(), pid = fork();

	if (pid < 0) {
		int result = error_from_errno(err, "the server cannot start a process");

		gate_revoke(&server->gate, &options->pass);
		return result;
	}
	if (pid == 0) {
		gate_leave_hooks(server->gate);
		acceptor_close(&server->acceptor);
		close_at(&server->signal_fd);
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
			session_run(grant);
		_exit(EXIT_SUCCESS);
	}

	struct tenancy *tenancy =
		table_add(&server->tenancies, &pid, sizeof(pid), sizeof(*tenancy));
	const struct caller *caller = grant->caller;

	*tenancy = (struct tenancy){
		.account = must_copy_string(account),
		.caller = { .uid = caller->uid, .capabilities = caller->capabilities },
		.trace_spec = *grant->trace_spec,
		.reach = grant->reach.number,
		.shows_kernel = grant->rules->values[SETTING_KERNEL_STACKS].number,
		.max_duration_ns = grant->rules->values[SETTING_MAX_DURATION].number
	};
	if (caller->container)
		tenancy->caller.container = containers_add(&tenancy->own, caller->container);
	*grant->trace_spec = (struct trace_spec){};
	return 0;
}

static void log_request(const struct server *server, const struct caller *caller,
			const struct request *request)
{
	cleanup_free char *text = NULL;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	fputs(request->is_for_recording ? "asks to record" : "asks for", file);
	array_for_each(command, &request->commands)
		fprintf(file, " %s", *command);
	array_for_each(option, &request->options)
		fprintf(file, " --%s%s%s", option->name, *option->value ? " " : "", option->value);
	if (request->program)
		fprintf(file, " -- %s", request->program);
	fclose(file);
	server->options->log(caller, text);
}

/* Returns 0, or the status to refuse it with. */
static int admit(struct server *server, struct caller *caller, const struct visitor *visitor,
		 const struct request *request, struct error *err)
{
	struct trace_spec trace_spec = {};
	int result = caller_identify(caller, &server->containers, &server->layout, err);

	log_request(server, caller, request);
	if (result < 0)
		return REFUSED_AS_FAILURE;

	struct rules rules = policy_rules(&server->policy, caller->container, caller->uid);
	struct grant grant = { .socket = visitor->socket,
			       .caller = caller,
			       .trace_spec = &trace_spec,
			       .rules = &rules,
			       .containers = &server->containers,
			       .log = server->options->log };
	cleanup_free char *account = caller_account(caller);

	if (server->options->interpret(request, &trace_spec, err) < 0)
		result = REFUSED_AS_WRONG_USAGE;
	else if (trace_spec_check(&trace_spec, caller, &rules, &grant.reach, err) < 0 ||
		 check_room(server, account, &rules, err) < 0 ||
		 start_session(server, &grant, account, err) < 0)
		result = REFUSED_AS_FAILURE;
	selection_release(&trace_spec.selection);
	return result;
}

/* One discovery serves all whose requests came before it. */
static void hear(struct server *server, size_t index, bool *has_discovered)
{
	cleanup(request_release) struct request request = {};
	struct error err = {};
	int result = visitor_read(&server->acceptor.visitors[index], &request, &err);

	if (result == 0)
		return;

	cleanup(visitor_release) struct visitor visitor = acceptor_take(&server->acceptor, index);
	cleanup(caller_release) struct caller caller = { .pid = visitor.who.pid,
							 .uid = visitor.who.uid,
							 .pidfd = visitor.pidfd,
							 .home = target_new(SELECT_CONTAINER) };

	if (result > 0 && !*has_discovered) {
		containers_discover(&server->containers);
		*has_discovered = true;
	}

	int status =
		result < 0 ? REFUSED_AS_FAILURE : admit(server, &caller, &visitor, &request, &err);

	if (!status || result == -ECONNRESET)
		return;

	cleanup_free char *entry = must_format("refused: %s", err.message);

	server->options->log(&caller, entry);
	session_refuse(visitor.socket, status, err.message);
}

static bool is_still_allowed(const struct server *server, const struct tenancy *tenancy)
{
	struct rules rules =
		policy_rules(&server->policy, tenancy->caller.container, tenancy->caller.uid);
	struct policy_value reach;
	struct error ignored;

	return trace_spec_check(&tenancy->trace_spec, &tenancy->caller, &rules, &reach, &ignored) ==
		       0 &&
	       reach.number >= tenancy->reach &&
	       rules.values[SETTING_KERNEL_STACKS].number >= tenancy->shows_kernel &&
	       (tenancy->trace_spec.duration_ns ||
		rules.values[SETTING_MAX_DURATION].number >= tenancy->max_duration_ns);
}

/* Once there has been a file, its absence is an error: the built-in policy may be wider. */
static int load_policy(struct server *server, struct error *err)
{
	if (!server->policy_path && (access(DEFAULT_POLICY, F_OK) == 0 || errno != ENOENT))
		server->policy_path = DEFAULT_POLICY;
	return server->policy_path ? policy_load(&server->policy, server->policy_path, err) : 0;
}

static void reload(struct server *server)
{
	struct error err = {};

	if (load_policy(server, &err) < 0) {
		error_append(&err, ". The old policy stays.");
		server->options->log(NULL, err.message);
		return;
	}
	table_for_each(struct tenancy, tenancy, &server->tenancies)
		if (!is_still_allowed(server, tenancy))
			kill(pid_of(tenancy), SIGTERM);
	server->options->log(NULL, "The policy has been reloaded.");
}

static void read_signals(struct server *server)
{
	struct signalfd_siginfo received;

	while (read(server->signal_fd, &received, sizeof(received)) > 0)
		if (received.ssi_signo == SIGHUP)
			reload(server);
	for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;) {
		struct tenancy *tenancy = table_find(&server->tenancies, &pid, sizeof(pid));

		if (tenancy)
			tenancy_remove(server, tenancy);
	}
}

static void serve_round(struct server *server)
{
	struct acceptor *acceptor = &server->acceptor;
	struct pollfd sources[MAX_VISITORS + 3];
	size_t count = acceptor->count;
	bool has_discovered = false;

	for (size_t i = 0; i < count; i++)
		sources[i] =
			(struct pollfd){ .fd = acceptor->visitors[i].socket, .events = POLLIN };
	sources[count] = (struct pollfd){ .fd = acceptor->listener, .events = POLLIN };
	sources[count + 1] = (struct pollfd){ .fd = server->signal_fd, .events = POLLIN };
	sources[count + 2] = (struct pollfd){ .fd = ending_request_fd(), .events = POLLIN };
	poll(sources, count + 3, count ? ms_until(acceptor->visitors[0].deadline_ns) : -1);
	read_signals(server);
	for (size_t i = count; i-- > 0;)
		if (sources[i].revents || monotonic_ns() >= acceptor->visitors[i].deadline_ns)
			hear(server, i, &has_discovered);
	if (sources[count].revents)
		acceptor_accept(acceptor);
}

static void stop(struct server *server)
{
	uint64_t deadline_ns = monotonic_ns() + STOP_PATIENCE_NS;

	ending_removes(NULL);
	unlink(server->acceptor.path);
	acceptor_close(&server->acceptor);
	table_for_each(struct tenancy, tenancy, &server->tenancies)
		kill(pid_of(tenancy), SIGTERM);
	while (table_count(&server->tenancies) &&
	       poll(&(struct pollfd){ .fd = server->signal_fd, .events = POLLIN }, 1,
		    ms_until(deadline_ns)) > 0)
		read_signals(server);
}

static int prepare_process(struct server *server, struct error *err)
{
	struct rlimit files;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	/* A tenant must not make the host fetch anything. */
	unsetenv("DEBUGINFOD_URLS");
	server->turnstile_fd = memfd_create("turnstile", MFD_CLOEXEC);
	server->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return server->signal_fd < 0 ? error_from_errno(err, "cannot wait for signals") : 0;
}

int server_run(const struct server_options *options, struct error *err)
{
	cleanup(server_release) struct server server = { .options = options,
							 .acceptor.listener = -1,
							 .signal_fd = -1,
							 .turnstile_fd = -1,
							 .policy_path = options->policy_path };
	int result = prepare_process(&server, err) ?: load_policy(&server, err);

	result = result ?: cgroup_layout_read(&server.layout, err);
	result = result ?: acceptor_open(&server.acceptor, options->socket_path, err);
	result = result ?: privileges_shed(err);
	/* Only now: capabilities belong to a thread, and a new one gets what its maker has. */
	result = result ?: ending_watch_patiently(err);
	if (result < 0)
		return result;
	ending_removes(server.acceptor.path);

	cleanup_free char *greeting = must_format("Serving on %s, with %s.", options->socket_path,
						  server.policy_path ?: "the built-in policy");

	/* Only the first discovery may wait for a daemon. */
	containers_discover(&server.containers);
	options->log(NULL, greeting);
	while (!ending_take_request(&(siginfo_t){}))
		serve_round(&server);
	stop(&server);
	return 0;
}
