#include "serve/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/message.h"
#include "stream/reader.h"

#define PATIENCE_NS (120 * NS_PER_SECOND)
#define ALIVE_NS (250 * NS_PER_MS)
#define BACKLOG_RETRY_MS 10
#define READ_SIZE (256 << 10)
#define MAX_GREETING_SIZE 4096

static void note_control(struct client *client, const struct record *record)
{
	const char *text = record_string(record, 0);

	if (record->type == CONTROL_NOTICE) {
		client->on_notice(text);
	} else if (record->type == CONTROL_LIVE && !client->targets) {
		client->targets = must_copy_string(text);
	} else if (record->type == CONTROL_REFUSED || record->type == CONTROL_CUT_SHORT) {
		error_format(&client->verdict, "%s", text);
		client->status = ((const struct control_record *)record_body(record))->status;
		client->is_refused = record->type == CONTROL_REFUSED;
	}
	client->have_targets_ended |= record->type == CONTROL_TARGETS_ENDED;
	client->acknowledgements += record->type == CONTROL_DONE || record->type == CONTROL_LIVE;
}

static bool take_record(struct client *client, const struct record *record)
{
	bool is_control = record->type >= CONTROL_REFUSED;

	if (!record_is_sound(record) ||
	    (is_control && (record->body_size < sizeof(struct control_record) ||
			    ((const char *)record)[record->size - 1])))
		return false;
	if (is_control) {
		note_control(client, record);
		return true;
	}
	client->stream->consume(client->stream->consumer, record);
	if (record->type == RECORD_INTERVAL) {
		client->intervals++;
		client->is_finished =
			((const struct interval_record *)record_body(record))->is_last;
	}
	return true;
}

static void drop_received(struct client *client, size_t size)
{
	client->received.count -= size;
	memmove(client->received.items, client->received.items + size, client->received.count);
}

static int take_records(struct client *client, struct error *err)
{
	size_t at = 0;

	while (client->received.count - at >= sizeof(struct record) && !client->is_finished &&
	       !client->is_refused) {
		const struct record *record = (const void *)(client->received.items + at);

		if (record->size <= RECORD_MAX_SIZE &&
		    record_padded_size(record) > client->received.count - at)
			break;
		if (!take_record(client, record))
			return error_set(err, -EPROTO, "the server at %s sent a malformed record",
					 client->path);
		at += record_padded_size(record);
	}
	drop_received(client, at);
	return client->is_refused ? error_set(err, -EPERM, "%s", client->verdict.message) : 0;
}

/* Returns 1 if something came, 0 if nothing did, or an error. */
static int receive(struct client *client, int timeout_ms, struct error *err)
{
	char bytes[READ_SIZE];

	if (poll(&(struct pollfd){ .fd = client->socket, .events = POLLIN }, 1, timeout_ms) <= 0)
		return 0;

	ssize_t size = recv(client->socket, bytes, sizeof(bytes), 0);

	if (size <= 0)
		return error_set(
			err, -ECONNRESET,
			"the server at %s has closed the connection; it does so if it stops, or if a client stops reading",
			client->path);
	memcpy(array_extend(&client->received, size), bytes, size);
	return 1;
}

/* A failure shows at the next read, after the server's last words. */
static void say(struct client *client, const void *bytes, size_t size)
{
	message_send(client->socket, bytes, size, -1);
	client->spoke_ns = monotonic_ns();
}

static int exchange(struct client *client, int timeout_ms, struct error *err)
{
	int result = client->is_finished ? 0 : receive(client, timeout_ms, err);

	if (client->targets && monotonic_ns() - client->spoke_ns >= ALIVE_NS)
		say(client, &(char){ ORDER_ALIVE }, 1);
	return result <= 0 ? result : take_records(client, err) ?: 1;
}

static int is_silent(const struct client *client, struct error *err)
{
	return error_set(err, -ETIMEDOUT, "the server at %s does not answer", client->path);
}

static int await(struct client *client, const uint64_t *counter, struct error *err)
{
	uint64_t before = *counter, heard_ns = monotonic_ns();

	while (*counter == before && !client->is_finished) {
		int result = exchange(client, ALIVE_NS / NS_PER_MS, err);

		if (result < 0)
			return result;
		heard_ns = result ? monotonic_ns() : heard_ns;
		if (monotonic_ns() - heard_ns > PATIENCE_NS)
			return is_silent(client, err);
	}
	return 0;
}

static int read_greeting(struct client *client, struct request *request, struct error *err)
{
	const char *end = NULL;
	struct error cause;

	while (!end && client->received.count < MAX_GREETING_SIZE) {
		int result = receive(client, PATIENCE_NS / NS_PER_MS, err);

		if (result <= 0)
			return result ?: is_silent(client, err);
		end = memchr(client->received.items, '\n', client->received.count);
	}

	size_t size = end ? end + 1 - client->received.items : 0;

	int revision = greeting_parse(client->received.items, size, request->challenge, &cause);

	if (revision < 0)
		return error_set(err, -EPROTO, "cannot use %s: %s", client->path, cause.message);
	if (revision < PROTOCOL_REVISION)
		client->on_notice(
			"the server is an older ctbpf than this one, so it may refuse what is new or leave it out; upgrade ctbpf on the host");
	drop_received(client, size);
	return 0;
}

int client_start(struct client *client, struct request *request, struct error *err)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;

	while ((client->socket = socket_connect(client->path)) == -EAGAIN &&
	       monotonic_ns() < deadline_ns)
		poll(NULL, 0, BACKLOG_RETRY_MS);
	if (client->socket < 0)
		return error_set(
			err, client->socket,
			"cannot connect to %s: %s; run `ctbpf serve` on the host, and in a container mount its socket's folder",
			client->path, strerror(-client->socket));

	int result = read_greeting(client, request, err);

	if (result < 0)
		return result;

	cleanup_free char *line = request_format(request);

	say(client, line, strlen(line));
	return await(client, &client->acknowledgements, err);
}

int client_poll(struct client *client, struct error *err)
{
	int result = exchange(client, 0, err);

	return result < 0 ? result : 0;
}

int client_order(struct client *client, enum order_byte order, struct error *err)
{
	say(client, &(char){ order }, 1);
	if (order == ORDER_END_TRACE)
		return await(client, &(uint64_t){ 0 }, err);
	return await(client,
		     order == ORDER_END_INTERVAL ? &client->intervals : &client->acknowledgements,
		     err);
}

void client_release(struct client *client)
{
	close_at(&client->socket);
	array_free(&client->received);
	free(take_pointer(client->targets));
}
