/* One target in full, as a list of lines: its findings, its peers, and a call tree that folds. */
#pragma once

#include "top/board.h"
#include "view/view.h"

enum line_kind {
	LINE_TEXT,
	LINE_HEADING,
	LINE_CALL,
};

struct line {
	enum line_kind kind;
	char *text; /* printable; for a call, its label */
	/* It is the same line when the outline is made again. */
	uint64_t id;

	/* For a call: its callees follow it, up to the index `end`. */
	size_t end, caller;
	uint64_t total, self;
	int indent;
	bool is_open, is_shown;
};

struct outline {
	/* The reader's choices, which outlast the lines. */
	bool shows_waits;
	struct table folds; /* from a line's id to whether it is open */

	ARRAY(struct line) lines;
	uint64_t total; /* of the tree */
};

void outline_fill(struct outline *outline, const struct board *board, const struct row *row,
		  const struct output *output);
void outline_release(struct outline *outline);

/* A line as it is shown. The caller frees it. */
char *outline_text(const struct outline *outline, const struct line *line);
void outline_set_open(struct outline *outline, size_t index, bool is_open);
/* The next line after `from` that has the text, with all above it opened; or SIZE_MAX. */
size_t outline_find(struct outline *outline, size_t from, const char *text);

static inline bool line_has_callees(const struct outline *outline, const struct line *line)
{
	return line->end > (size_t)(line - outline->lines.items) + 1;
}
