#include "cli/formats.h"

#include <errno.h>
#include <strings.h>

static const struct {
	const char *name;
	const char *extensions[5];
	bool is_one_document;
} formats[FORMAT_COUNT] = {
	[FORMAT_TEXT] = { "text", .extensions = { ".txt" } },
	[FORMAT_JSON] = { "json", .extensions = { ".json", ".jsonl", ".ndjson" } },
	[FORMAT_FOLDED] = { "folded", .extensions = { ".folded", ".collapsed" } },
	[FORMAT_PPROF] = { "pprof", .extensions = { ".pprof", ".pb.gz", ".prof" },
			   .is_one_document = true },
	[FORMAT_SVG] = { "svg", .extensions = { ".svg" }, .is_one_document = true },
	[FORMAT_HTML] = { "html", .extensions = { ".html", ".htm" }, .is_one_document = true },
};

const char *format_name(enum format format)
{
	return formats[format].name;
}

bool format_is_one_document(enum format format)
{
	return formats[format].is_one_document;
}

bool command_has_format(const struct command *command, enum format format)
{
	return format == FORMAT_TEXT || format == FORMAT_JSON || command->views[format] ||
	       command->other_formats & 1U << format;
}

static int list_formats(const struct command *command, struct error *err)
{
	error_append(err, "the formats of %s are:", command->name);
	for (int format = 0; format < FORMAT_COUNT; format++)
		if (command_has_format(command, format))
			error_append(err, "%s %s", format ? "," : "", formats[format].name);
	return -EINVAL;
}

int format_check(const struct command *command, enum format format, struct error *err)
{
	if (command_has_format(command, format))
		return 0;
	error_format(err, "there is no %s of this view; ", formats[format].name);
	return list_formats(command, err);
}

int format_parse(const struct command *command, const char *name, enum format *format,
		 struct error *err)
{
	for (*format = 0; *format < FORMAT_COUNT; ++*format)
		if (strcasecmp(name, formats[*format].name) == 0 &&
		    command_has_format(command, *format))
			return 0;
	*err->message = '\0';
	return list_formats(command, err);
}

static bool has_extension(const char *path, enum format format)
{
	for (const char *const *extension = formats[format].extensions; *extension; extension++)
		if (strlen(path) >= strlen(*extension) &&
		    strcasecmp(path + strlen(path) - strlen(*extension), *extension) == 0)
			return true;
	return false;
}

int format_of_path(const struct command *command, const char *path, enum format *format,
		   struct error *err)
{
	*format = FORMAT_COUNT - 1;
	while (*format != FORMAT_TEXT && !has_extension(path, *format))
		--*format;
	/* Scripts that were written before there were pages may give such a name. */
	if (*format == FORMAT_HTML && !command_has_format(command, *format)) {
		print_notice("only why, report and diff make a page, so this is text");
		*format = FORMAT_TEXT;
	}
	if (command_has_format(command, *format))
		return 0;
	error_format(err, "%s would be %s, and ", path, formats[*format].name);
	return list_formats(command, err);
}
