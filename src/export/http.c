#include "export/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/parse.h"

#define SONAME "libmicrohttpd.so.12"
#define MHD(name) LIBRARY_FUNCTION(SONAME, MHD_##name)
#define MAX_CONNECTIONS 32
#define MAX_CONNECTIONS_OF_ONE 8
#define IDLE_SECONDS 30

bool http_parse_address(const char *text, union listen_address *address)
{
	cleanup_free char *copy = must_copy_string(text);
	char *host = (char *)after_prefix(copy, "http://") ?: copy;
	char *slash = strrchr(host, '/');

	if (slash && !slash[1])
		*slash = '\0';

	char *colon = strrchr(host, ':');
	uint64_t port;

	if (!parse_count(colon ? colon + 1 : host, 0, UINT16_MAX, &port))
		return false;
	if (colon)
		*colon = '\0';
	if (colon && *host == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	if (!colon || strcasecmp(host, "localhost") == 0)
		host = "127.0.0.1";
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, *host ? host : "0.0.0.0", &address->v4.sin_addr) == 1;
}

static void describe(struct http_server *server, const union listen_address *address)
{
	bool is_v6 = address->any.sa_family == AF_INET6;
	char host[INET6_ADDRSTRLEN];

	inet_ntop(address->any.sa_family,
		  is_v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, host,
		  sizeof(host));
	snprintf(server->address, sizeof(server->address), is_v6 ? "[%s]:%u" : "%s:%u", host,
		 ntohs(address->v4.sin_port));
}

int http_listen(struct http_server *server, const union listen_address *address, struct error *err)
{
	union listen_address bound = {};

	if (!MHD(start_daemon))
		return error_set(err, -ELIBACC,
				 "export needs " SONAME
				 ", which the static build cannot load; install libmicrohttpd12");
	describe(server, address);
	server->socket = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (server->socket < 0 ||
	    setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int)) < 0 ||
	    bind(server->socket, &address->any, sizeof(*address)) < 0 ||
	    listen(server->socket, SOMAXCONN) < 0 ||
	    getsockname(server->socket, &bound.any, &(socklen_t){ sizeof(bound) }) < 0) {
		int result = error_from_errno(err, "cannot listen on %s", server->address);

		error_append(err, "; give another address with --listen");
		return result;
	}
	describe(server, &bound);
	return 0;
}

const char *http_argument(const struct http_request *request, const char *name)
{
	return MHD(lookup_connection_value)(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result respond(void *context, struct MHD_Connection *connection, const char *path,
			       const char *method, const char *version, const char *upload,
			       size_t *upload_size, void **state)
{
	struct http_server *server = context;
	char *body;
	size_t size;
	struct http_request request = { path, connection, must(open_memstream(&body, &size)),
					"text/plain; charset=utf-8" };
	bool is_read = strcmp(method, MHD_HTTP_METHOD_GET) == 0 ||
		       strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
	int status =
		is_read ? server->answer(server->context, &request) : MHD_HTTP_METHOD_NOT_ALLOWED;

	(void)version, (void)upload, (void)upload_size, (void)state;
	fclose(request.body);

	struct MHD_Response *response =
		must(MHD(create_response_from_buffer)(size, body, MHD_RESPMEM_MUST_FREE));

	MHD(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_TYPE, request.content_type);
	MHD(add_response_header)(response, "X-Content-Type-Options", "nosniff");
	/* `go tool pprof` shows the text of an error only with this. */
	if (after_prefix(path, "/debug/pprof/"))
		MHD(add_response_header)(response, "X-Go-Pprof", "1");

	enum MHD_Result result = MHD(queue_response)(connection, status, response);

	MHD(destroy_response)(response);
	return result;
}

int http_start(struct http_server *server, struct error *err)
{
	server->daemon = MHD(start_daemon)(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, respond, server, MHD_OPTION_LISTEN_SOCKET, server->socket,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
		MAX_CONNECTIONS_OF_ONE, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_END);
	if (!server->daemon)
		return error_from_errno(err, "cannot serve HTTP");
	take_fd(&server->socket);
	return 0;
}

void http_stop(struct http_server *server)
{
	if (server->daemon)
		MHD(stop_daemon)(take_pointer(server->daemon));
	close_at(&server->socket);
}
