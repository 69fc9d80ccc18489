/* The rows of a board as lines, for the screen and for a pipe. */
#pragma once

#include "top/board.h"
#include "view/view.h"

#define BAR_COLUMNS 10

/* The letter that stands for each part in a bar. */
extern const char part_letters[PART_IDLE + 1];

/* Where a line's columns are. */
struct layout {
	int name_width, bar_at;
};

struct layout layout_for(const struct board *board, int width);
/* These are printable, and the caller frees them. */
char *table_heading(struct layout layout);
char *table_line(const struct row *row, struct layout layout, const struct output *output);

void top_print_text(const struct board *board, const struct output *output);
void top_print_json(const struct board *board, const struct output *output);
