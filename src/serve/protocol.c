#include "serve/protocol.h"

#include <errno.h>
#include <jansson.h>

#include "base/cleanup.h"
#include "base/text.h"

static char *as_line(json_t *object)
{
	cleanup_free char *text = must(json_dumps(must(object), JSON_COMPACT));

	json_decref(object);
	return must_format("%s\n", text);
}

static json_t *json_bytes(const char *bytes)
{
	cleanup_free char *text = text_as_utf8(bytes);

	return json_string(text);
}

char *greeting_format(const char *challenge)
{
	return as_line(json_pack("{s:[i],s:i,s:s}", "versions", PROTOCOL_VERSION, "revision",
				 PROTOCOL_REVISION, "challenge", challenge));
}

char *request_format(const struct request *request)
{
	json_t *commands = json_array(), *options = json_array();

	array_for_each(command, &request->commands)
		json_array_append_new(commands, json_string(*command));
	array_for_each(option, &request->options)
		json_array_append_new(options,
				      json_pack("[s,o]", option->name, json_bytes(option->value)));
	return as_line(json_pack("{s:i,s:s,s:o,s:o,s:o*,s:b}", "version", PROTOCOL_VERSION,
				 "challenge", request->challenge, "commands", commands, "options",
				 options, "program",
				 request->program ? json_bytes(request->program) : NULL,
				 "recording", request->is_for_recording));
}

int greeting_parse(const char *line, size_t size, char challenge[CHALLENGE_SIZE], struct error *err)
{
	cleanup(json_decrefp) json_t *greeting = json_loadb(line, size, 0, NULL);
	json_t *versions, *version;
	const char *text;
	size_t index;
	int revision = 0;

	if (json_unpack(greeting, "{s:o,s:s,s?i}", "versions", &versions, "challenge", &text,
			"revision", &revision) < 0 ||
	    revision < 0 || strlen(text) >= CHALLENGE_SIZE)
		return error_set(err, -EPROTO, "what listens there is not `ctbpf serve`");
	memcpy(challenge, text, strlen(text) + 1);
	json_array_foreach(versions, index, version)
		if (json_integer_value(version) == PROTOCOL_VERSION)
			return revision;
	return error_set(
		err, -EPROTO,
		"the server does not speak version %d of the protocol; use the same ctbpf as the host",
		PROTOCOL_VERSION);
}

void request_add_option(struct request *request, const char *name, const char *value)
{
	*array_add(&request->options) =
		(struct requested_option){ must_copy_string(name), must_copy_string(value) };
}

static bool read_lists(struct request *request, json_t *commands, json_t *options)
{
	const char *name, *value;
	json_t *item;
	size_t index;

	if (!json_array_size(commands) || (options && !json_is_array(options)) ||
	    json_array_size(commands) + json_array_size(options) > MAX_REQUESTED_OPTIONS)
		return false;
	json_array_foreach(commands, index, item) {
		if (!json_is_string(item))
			return false;
		*array_add(&request->commands) = must_copy_string(json_string_value(item));
	}
	json_array_foreach(options, index, item) {
		if (json_unpack(item, "[ss!]", &name, &value) < 0)
			return false;
		request_add_option(request, name, value);
	}
	return true;
}

int request_parse(struct request *request, const char *line, size_t size, struct error *err)
{
	json_error_t fault;
	cleanup(json_decrefp) json_t *object =
		json_loadb(line, size, JSON_REJECT_DUPLICATES, &fault);
	json_t *version = json_object_get(object, "version"), *commands, *options = NULL;
	const char *challenge, *program = NULL;
	int is_for_recording = false;

	if (json_is_integer(version) && json_integer_value(version) != PROTOCOL_VERSION)
		return error_set(err, -EPROTO,
				 "the request has version %lld, and this server speaks version %d",
				 json_integer_value(version), PROTOCOL_VERSION);
	/* A key that is not understood may have been meant to narrow the scope. */
	if (!object ||
	    json_unpack_ex(object, &fault, 0, "{s:i,s:s,s:o,s?o,s?s,s?b!}", "version", &(int){ 0 },
			   "challenge", &challenge, "commands", &commands, "options", &options,
			   "program", &program, "recording", &is_for_recording) < 0)
		return error_set(err, -EPROTO, "the request is malformed: %s", fault.text);
	if (strlen(challenge) >= CHALLENGE_SIZE || !read_lists(request, commands, options))
		return error_set(err, -EPROTO,
				 "the request is malformed, or has more than %d options",
				 MAX_REQUESTED_OPTIONS);
	memcpy(request->challenge, challenge, strlen(challenge) + 1);
	request->program = program ? must_copy_string(program) : NULL;
	request->is_for_recording = is_for_recording;
	return 0;
}

void request_release(struct request *request)
{
	array_for_each(command, &request->commands)
		free(*command);
	array_for_each(option, &request->options) {
		free(option->name);
		free(option->value);
	}
	array_free(&request->commands);
	array_free(&request->options);
	free(take_pointer(request->program));
}
