#pragma once

#include "cli/commands.h"

#define TRACE_SYNOPSIS "[SCOPE] [OPTIONS] [-- PROGRAM ARGS...]"

void help_print_overview(FILE *file);
void help_print_command(FILE *file, const struct command *command);
