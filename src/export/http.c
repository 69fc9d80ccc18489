#include "export/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/parse.h"

#define SONAME "libmicrohttpd.so.12"
#define MHD(name) LIBRARY_FUNCTION(SONAME, MHD_##name)
/* Those that have made room count until their threads have ended. */
#define MAX_THREADS (MAX_OPEN_CONNECTIONS + SOMAXCONN)
#define THREAD_STACK_SIZE ((size_t)512 << 10)
#define BLOCK_SIZE 32768
#define IDLE_SECONDS 30

/* A body, while it is being sent. */
struct sending {
	struct http_server *server;
	int socket;
	struct http_sequel sequel;
	FILE *part;
	char *bytes;
	size_t size, sent;
};

int http_listen(struct http_server *server, struct error *err)
{
	if (!MHD(start_daemon))
		return error_set(err, -ELIBACC,
				 "export needs " SONAME
				 ", which the static build cannot load; install libmicrohttpd12");
	return listener_open(&server->listener, err);
}

const char *http_argument(const struct http_request *request, const char *name)
{
	return MHD(lookup_connection_value)(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static int socket_of(struct MHD_Connection *connection)
{
	return MHD(get_connection_info)(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void note_connection(void *context, struct MHD_Connection *connection, void **state,
			    enum MHD_ConnectionNotificationCode change)
{
	struct http_server *server = context;
	char evicted[INET6_ADDRSTRLEN];

	(void)state;
	if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
		connections_remove(&server->connections, socket_of(connection));
		return;
	}
	connections_add(&server->connections, socket_of(connection), evicted);
	if (*evicted)
		export_log_add(&server->log,
			       "closed an idle connection from %s to make room, since %d are open",
			       evicted, MAX_OPEN_CONNECTIONS);
}

static void note_end_of_request(void *context, struct MHD_Connection *connection, void **state,
				enum MHD_RequestTerminationCode how)
{
	struct http_server *server = context;

	(void)connection, (void)state;
	if (how == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED)
		export_log_add(&server->log, "gave up on a client that took nothing for %d s",
			       IDLE_SECONDS);
}

static ssize_t read_body(void *context, uint64_t position, char *block, size_t capacity)
{
	struct sending *sending = context;
	const struct http_sequel *sequel = &sending->sequel;

	(void)position;
	connections_note_activity(&sending->server->connections, sending->socket, false);
	if (sending->sent == sending->size && sequel->print_next) {
		rewind(sending->part);
		while (ftell(sending->part) < BLOCK_SIZE &&
		       sequel->print_next(sequel->state, sending->part))
			;
		fflush(sending->part);
		sending->sent = 0;
	}

	size_t size = MIN(capacity, sending->size - sending->sent);

	memcpy(block, sending->bytes + sending->sent, size);
	sending->sent += size;
	return size ? (ssize_t)size : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

static void sending_free(void *context)
{
	struct sending *sending = context;

	if (sending->sequel.release)
		sending->sequel.release(sending->sequel.state);
	fclose(sending->part);
	free(sending->bytes);
	free(sending);
}

/* Takes over `sending`. */
static enum MHD_Result send_answer(const struct http_request *request, int status,
				   struct sending *sending)
{
	struct MHD_Response *response = must(MHD(create_response_from_callback)(
		request->sequel.print_next ? MHD_SIZE_UNKNOWN : sending->size, BLOCK_SIZE,
		read_body, sending, sending_free));

	MHD(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->content_type);
	MHD(add_response_header)(response, "X-Content-Type-Options", "nosniff");
	/* `go tool pprof` shows the text of an error only with this. */
	if (after_prefix(request->path, "/debug/pprof/"))
		MHD(add_response_header)(response, "X-Go-Pprof", "1");

	enum MHD_Result result = MHD(queue_response)(request->connection, status, response);

	MHD(destroy_response)(response);
	return result;
}

static enum MHD_Result respond(void *context, struct MHD_Connection *connection, const char *path,
			       const char *method, const char *version, const char *upload,
			       size_t *upload_size, void **state)
{
	struct http_server *server = context;
	struct sending *sending = must_new(struct sending);
	struct http_request request = { .path = path,
					.connection = connection,
					.socket = socket_of(connection),
					.body = must(
						open_memstream(&sending->bytes, &sending->size)),
					.content_type = "text/plain; charset=utf-8" };
	bool is_read = strcmp(method, MHD_HTTP_METHOD_GET) == 0 ||
		       strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;

	(void)version, (void)upload, (void)upload_size, (void)state;
	connections_note_activity(&server->connections, request.socket, true);

	int status =
		is_read ? server->answer(server->context, &request) : MHD_HTTP_METHOD_NOT_ALLOWED;

	connections_note_activity(&server->connections, request.socket, false);
	fflush(request.body);
	sending->server = server;
	sending->socket = request.socket;
	sending->sequel = request.sequel;
	sending->part = request.body;
	if (status >= MHD_HTTP_TOO_MANY_REQUESTS)
		export_log_add(&server->log, "answered %.100s with %d: %.*s", path, status,
			       (int)sending->size, sending->bytes);
	return send_answer(&request, status, sending);
}

int http_start(struct http_server *server, struct error *err)
{
	server->daemon = MHD(start_daemon)(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			MHD_USE_ERROR_LOG,
		0, NULL, NULL, respond, server, MHD_OPTION_EXTERNAL_LOGGER, export_log_add_list,
		&server->log, MHD_OPTION_LISTEN_SOCKET, server->listener.socket,
		MHD_OPTION_NOTIFY_CONNECTION, note_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
		note_end_of_request, server, MHD_OPTION_CONNECTION_LIMIT, MAX_THREADS,
		MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_SIZE, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_END);
	if (!server->daemon)
		return error_from_errno(err, "cannot serve HTTP");
	take_fd(&server->listener.socket);
	return 0;
}

void http_stop(struct http_server *server)
{
	if (server->daemon)
		MHD(stop_daemon)(take_pointer(server->daemon));
	close_at(&server->listener.socket);
	export_log_flush(&server->log, true);
}
