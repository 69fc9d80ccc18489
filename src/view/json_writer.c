#include "view/json_writer.h"

/* ASCII, so that no control character of Unicode's reaches a terminal. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII)

static void separate(struct json_writer *writer)
{
	if (writer->needs_comma)
		fputc(',', writer->file);
	writer->needs_comma = false;
}

static void dump(struct json_writer *writer, json_t *value, size_t flags)
{
	separate(writer);
	json_dumpf(value, writer->file, DUMP_FLAGS | flags);
	writer->needs_comma = true;
}

static void write_members(struct json_writer *writer, json_t *members)
{
	if (json_object_size(members))
		dump(writer, members, JSON_EMBED);
	json_decref(members);
}

void json_write(struct json_writer *writer, json_t *value)
{
	dump(writer, value, 0);
	json_decref(value);
}

void json_open_object(struct json_writer *writer, json_t *first_members)
{
	separate(writer);
	fputc('{', writer->file);
	write_members(writer, first_members);
}

void json_close_object(struct json_writer *writer, json_t *last_members)
{
	write_members(writer, last_members);
	fputc('}', writer->file);
	writer->needs_comma = true;
}

void json_open_array(struct json_writer *writer, const char *key)
{
	separate(writer);
	fprintf(writer->file, "\"%s\":[", key);
}

void json_close_array(struct json_writer *writer)
{
	fputc(']', writer->file);
	writer->needs_comma = true;
}
