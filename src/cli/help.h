#pragma once

#include "cli/commands.h"

void help_print_overview(FILE *file);
void help_print_command(FILE *file, const struct command *command);
