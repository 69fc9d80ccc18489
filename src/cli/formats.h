#pragma once

#include "cli/commands.h"

const char *format_name(enum format format);
/* A second result cannot follow the first in the same file. */
bool format_is_one_document(enum format format);
bool command_has_format(const struct command *command, enum format format);

int format_parse(const struct command *command, const char *name, enum format *format,
		 struct error *err);
/* An unknown extension gives text. */
int format_of_path(const struct command *command, const char *path, enum format *format,
		   struct error *err);
int format_check(const struct command *command, enum format format, struct error *err);
