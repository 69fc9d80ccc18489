/* What `serve` and its clients say to each other. docs/serve.md describes it. */
#pragma once

#include <stdbool.h>

#include "stream/writer.h"

#define DEFAULT_SOCKET "/run/ctbpf/ctbpf.sock"
#define PROTOCOL_VERSION 1
/* Rises when a server gives more or truer results in the same version. The first release sent none.
 */
#define PROTOCOL_REVISION 2
#define MAX_REQUEST_SIZE 16384
#define MAX_REQUESTED_OPTIONS 256
#define CHALLENGE_SIZE 33

struct requested_option {
	char *name;
	char *value; /* "" for a flag */
};

/* A request as it travels: one line of JSON. */
struct request {
	char challenge[CHALLENGE_SIZE];
	ARRAY(char *) commands;
	ARRAY(struct requested_option) options;
	char *program; /* that the client is about to start, and wants traced; or NULL */
	bool is_for_recording;
};

/* These give a line, with its end, for the caller to free. */
char *greeting_format(const char *challenge);
char *request_format(const struct request *request);

/* Returns the server's revision, or a negative errno. */
int greeting_parse(const char *line, size_t size, char challenge[CHALLENGE_SIZE],
		   struct error *err);
int request_parse(struct request *request, const char *line, size_t size, struct error *err);
void request_add_option(struct request *request, const char *name, const char *value);
void request_release(struct request *request);

/* After its request, a client sends single bytes. */
enum order_byte {
	ORDER_ALIVE = '.',
	ORDER_END_INTERVAL = 'i',
	ORDER_END_TRACE = 'e',
	ORDER_ADOPT = 'a',
	ORDER_ADOPT_NO_MORE = 'n',
};

/* The server sends records: those of the trace, and these. Tail: a text. */
enum control_type {
	CONTROL_REFUSED = 0x8000,
	CONTROL_NOTICE,
	/* The text names the targets. */
	CONTROL_LIVE,
	CONTROL_TARGETS_ENDED,
	/* An order to adopt has taken effect, or a list is complete. */
	CONTROL_DONE,
	/* The server ends the trace. Its last interval follows. */
	CONTROL_CUT_SHORT,
};

struct control_record {
	uint64_t status; /* for the client to exit with */
};

#define REFUSED_AS_FAILURE 1
#define REFUSED_AS_WRONG_USAGE 2

static inline void control_put(struct stream *stream, enum control_type type, uint64_t status,
			       const char *text)
{
	stream_put(stream, (enum record_type)type, 0, &(struct control_record){ status }, text);
}
