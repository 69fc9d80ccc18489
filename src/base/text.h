/* A container chooses its own names. These make any bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Valid UTF-8, with every other byte written as \xNN. The caller frees it. */
char *text_as_utf8(const char *bytes);
/* The same, and also escapes what is not printable and the ASCII characters in `reserved`. */
char *text_as_printable(const char *bytes, const char *reserved);
/* Terminal columns that printable UTF-8 takes. */
int text_width(const char *text);
/* How many bytes of printable UTF-8 fit in so many columns. */
size_t text_fitting(const char *text, int columns);
/* How many letters must change to turn one into the other, whatever their case. */
size_t text_edit_distance(const char *typed, const char *name);
/* Whether a shell takes it as it is. */
bool text_is_plain_word(const char *text);
