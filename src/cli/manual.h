#pragma once

#include <stdbool.h>
#include <stdio.h>

/* The manual page, or the same in Markdown, from the tables of commands and options. */
void manual_print(FILE *file, bool in_markdown);
