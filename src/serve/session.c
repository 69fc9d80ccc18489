#include "serve/session.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "scope/listing.h"
#include "serve/confine.h"
#include "serve/protocol.h"
#include "serve/redact.h"
#include "stream/reader.h"

#define SEND_SIZE (64 << 10)

struct session {
	const struct grant *grant;
	uint64_t patience_ns;
	struct stream outlet;
	ARRAY(char) unsent;
	/* Why the session is over, or NULL. */
	const char *ending;

	struct redactor redactor;
	struct scope scope;
	struct capture *capture;
	uint64_t heard_ns, interval_ended_ns;
	struct error err;
};

static void session_release(struct session *session)
{
	capture_free(session->capture);
	scope_release(&session->scope);
	redactor_release(&session->redactor);
	stream_release(&session->outlet);
	array_free(&session->unsent);
}

static void send_all(struct session *session)
{
	uint64_t deadline_ns = monotonic_ns() + session->patience_ns;
	struct pollfd room = { .fd = session->grant->socket, .events = POLLOUT };

	for (size_t at = 0; !session->ending && at < session->unsent.count;) {
		ssize_t size = send(room.fd, session->unsent.items + at, session->unsent.count - at,
				    MSG_NOSIGNAL | MSG_DONTWAIT);

		if (size >= 0)
			at += size;
		else if (errno != EAGAIN)
			session->ending = "the client has gone";
		else if (poll(&room, 1, ms_until(deadline_ns)) <= 0)
			session->ending = "the client stopped reading";
	}
	session->unsent.count = 0;
}

static void enqueue(void *context, const struct record *record)
{
	struct session *session = context;

	memcpy(array_extend(&session->unsent, record_padded_size(record)), record, record->size);
	if (session->unsent.count >= SEND_SIZE || record->type >= CONTROL_REFUSED ||
	    record->type == RECORD_INTERVAL)
		send_all(session);
}

void session_refuse(int socket, int status, const char *text)
{
	struct session session = { .grant = &(struct grant){ .socket = socket },
				   .outlet = { .consume = enqueue, .consumer = &session } };

	control_put(&session.outlet, CONTROL_REFUSED, status, text);
	session_release(&session);
}

static void end_with(struct session *session, const char *told)
{
	control_put(&session->outlet, CONTROL_REFUSED, REFUSED_AS_FAILURE, told);
	session->ending = session->err.message;
}

/* Such an error may tell of the host. */
static void check(struct session *session, int result)
{
	if (result < 0)
		end_with(session,
			 !session->grant->caller->container
				 ? session->err.message
				 : "the server could not trace; its log on the host says why");
}

static void list(struct session *session)
{
	const struct grant *grant = session->grant;
	const struct caller *caller = grant->caller;
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	int result = cgroup_layout_read(&layout, &session->err);

	check(session, result);
	if (result < 0)
		return;
	array_for_each(container, &grant->containers->all)
		if (container_is_workload(container) &&
		    (grant->reach.number == REACH_HOST ||
		     (caller->container ? container == caller->container
					: caller->uid && container->owner == caller->uid)))
			container_put(grant->containers, container, &layout,
				      &session->redactor.inlet);
	control_put(&session->outlet, CONTROL_DONE, 0, "");
	session->ending = "listed";
}

static void end_trace(struct session *session, const char *why)
{
	check(session, capture_end_interval(session->capture, true, &session->err));
	session->ending = session->ending ?: why;
}

static void obey(struct session *session, char order)
{
	uint64_t earliest_ns = session->interval_ended_ns +
			       session->grant->rules->values[SETTING_MIN_INTERVAL].number / 2;

	if (order == ORDER_END_INTERVAL) {
		poll(NULL, 0, MIN(ms_until(earliest_ns), 1000));
		check(session, capture_end_interval(session->capture, false, &session->err));
		session->interval_ended_ns = monotonic_ns();
	} else if (order == ORDER_END_TRACE) {
		end_trace(session, "finished");
	} else if (order == ORDER_ADOPT || order == ORDER_ADOPT_NO_MORE) {
		capture_adopt_children(session->capture, order == ORDER_ADOPT);
		control_put(&session->outlet, CONTROL_DONE, 0, "");
	} else if (order != ORDER_ALIVE) {
		error_format(&session->err, "the client sent the byte %d, which is no order",
			     order);
		end_with(session, session->err.message);
	}
	session->heard_ns = monotonic_ns();
}

static void listen_to_client(struct session *session)
{
	char order;
	ssize_t size = recv(session->grant->socket, &order, 1, MSG_DONTWAIT);

	if (size > 0)
		obey(session, order);
	else if (size == 0 || errno != EAGAIN)
		session->ending = "the client has gone";
	/* So that a flood of orders costs little. */
	if (size > 0 && order != ORDER_END_INTERVAL)
		poll(NULL, 0, 1);
}

static void cut_short(struct session *session, int status, const char *why)
{
	control_put(&session->outlet, CONTROL_CUT_SHORT, status, why);
	end_trace(session, "cut short");
}

static void follow(struct session *session, int signal_fd)
{
	const struct grant *grant = session->grant;
	const struct policy_value *longest = &grant->rules->values[SETTING_MAX_DURATION];
	cleanup_free char *at_limit =
		must_format("the server has ended the trace: %s", longest->rule);
	/* A client that asked for just that long ends the trace itself. */
	uint64_t end_ns = monotonic_ns() + longest->number +
			  (grant->trace_spec->duration_ns ? NS_PER_SECOND : 0);
	bool have_targets_ended = false;

	session->heard_ns = monotonic_ns();
	while (!session->ending) {
		struct pollfd sources[] = { { .fd = grant->socket, .events = POLLIN },
					    { .fd = grant->caller->pidfd, .events = POLLIN },
					    { .fd = signal_fd, .events = POLLIN },
					    { .fd = capture_fd(session->capture),
					      .events = POLLIN } };

		poll(sources, COUNT_OF(sources), CAPTURE_POLL_NS / NS_PER_MS);
		check(session, capture_poll(session->capture, &session->err));
		if (!have_targets_ended &&
		    (have_targets_ended = capture_all_targets_ended(session->capture)))
			control_put(&session->outlet, CONTROL_TARGETS_ENDED, 0, "");
		if (session->ending)
			break;
		if (sources[1].revents)
			session->ending = "the client has gone";
		else if (sources[2].revents)
			cut_short(
				session, REFUSED_AS_FAILURE,
				"the server has ended the trace: it is stopping, or its policy has changed");
		else if (monotonic_ns() >= end_ns)
			cut_short(session, 0, at_limit);
		else if (sources[0].revents)
			listen_to_client(session);
		else if (monotonic_ns() - session->heard_ns > session->patience_ns)
			cut_short(
				session, REFUSED_AS_FAILURE,
				"the server has ended the trace, since this process was stopped or blocked for too long");
	}
}

static void restrict_capture(struct session *session)
{
	const struct grant *grant = session->grant;
	const struct policy_value *kernel_stacks = &grant->rules->values[SETTING_KERNEL_STACKS];
	struct capture_options *options = &grant->trace_spec->capture;

	options->stacks.reader =
		caller_is_administrator(grant->caller) ? NULL : &grant->caller->credentials;
	options->stacks.hides_strangers =
		session->redactor.hides_strangers || grant->caller->container;
	options->stacks.hides_host_files =
		session->redactor.hides_strangers && grant->caller->container;
	/* `why` goes on without what the policy withholds, and its result says so. */
	if (!caller_is_administrator(grant->caller) &&
	    grant->rules->values[SETTING_NET].number < grant->reach.number)
		options->probes &= ~PROBE_BIT(PROBE_NET);
	options->stacks.hides_kernel_frames = !kernel_stacks->number;
	if (options->stacks.hides_kernel_frames && !options->user_only &&
	    options->probes & (PROBE_BIT(PROBE_PROFILE) | PROBE_BIT(PROBE_OFFCPU))) {
		cleanup_free char *notice =
			must_format("the server's policy leaves out the kernel's frames: %s",
				    kernel_stacks->rule);

		control_put(&session->outlet, CONTROL_NOTICE, 0, notice);
	}
}

static void trace(struct session *session)
{
	const struct grant *grant = session->grant;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);

	cleanup_fd int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);

	if (confine(&session->scope, &grant->trace_spec->selection, grant->caller, &grant->reach,
		    &session->err) < 0) {
		end_with(session, session->err.message);
		return;
	}
	restrict_capture(session);

	cleanup_free char *targets = scope_describe(&session->scope);
	cleanup_free char *entry = must_format("tracing %s", targets);

	session->capture = capture_start(&session->scope, &grant->trace_spec->capture,
					 &session->redactor.inlet, &session->err);
	check(session, session->capture ? 0 : -EIO);
	if (session->ending)
		return;
	grant->log(grant->caller, entry);
	control_put(&session->outlet, CONTROL_LIVE, 0, targets);
	follow(session, signal_fd);
}

void session_run(const struct grant *grant)
{
	cleanup(session_release) struct session session = {
		.grant = grant,
		.patience_ns = grant->rules->values[SETTING_PATIENCE].number,
		.outlet = { .consume = enqueue, .consumer = &session }
	};

	redactor_init(&session.redactor, &session.outlet, grant->caller,
		      grant->reach.number != REACH_HOST);
	if (grant->trace_spec->capture.probes)
		trace(&session);
	else
		list(&session);
	capture_free(take_pointer(session.capture));
	grant->log(grant->caller, session.ending);
}
