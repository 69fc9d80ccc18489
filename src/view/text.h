/* The pieces that all text views are made of. */
#pragma once

#include "base/quantities.h"
#include "view/view.h"

#define SHORT_ID_LENGTH 12

enum style {
	STYLE_PLAIN = 0,
	STYLE_BOLD = 1,
	STYLE_RED = 31,
	STYLE_GREEN = 32,
	STYLE_YELLOW = 33,
};

/* An output whose text the caller wants as a string. */
struct captured {
	struct output output;
	char *text;
	size_t size;
};

/* The output is like `like`, but has no colour. */
const struct output *capture_output(struct captured *captured, const struct output *like);
/* The caller frees it. */
char *captured_text(struct captured *captured);

void print_style(const struct output *output, enum style style);
/* For any text that comes from a container. */
void print_untrusted(const struct output *output, const char *bytes);
/* Pads as "%*s" does, counting columns and not bytes. */
void print_padded(const struct output *output, const char *text, int width);
/* For a container's text, in exactly so many columns. If it is longer, its end is cut off. */
void print_cell(const struct output *output, const char *bytes, int width);
void print_bar(const struct output *output, uint64_t value, uint64_t largest, int width);

/* Its name, and what tells it from others of that name. */
void print_identity(const struct output *output, const struct traced_target *target);
/* Name, duration and `count` of `noun`. */
void print_target_title(const struct output *output, const struct trace *trace,
			const struct traced_target *target, uint64_t count, const char *noun);
/* The same, with `more` at its end, which may be a container's text. */
void print_target_title_with(const struct output *output, const struct trace *trace,
			     const struct traced_target *target, uint64_t count, const char *noun,
			     const char *more);
/* The title; then, if there are none, the reason. */
void print_target_heading(const struct output *output, const struct trace *trace,
			  const struct traced_target *target, uint64_t count, const char *noun);
void print_why_empty(const struct output *output, const struct trace *trace,
		     const struct traced_target *target, const char *noun);
void print_advice(const struct output *output, const struct traced_target *target);

/* Every cause that there is. It ends with one that has no name. */
extern const struct loss_cause {
	const char *name;
	const char *explanation;
} loss_causes[];

/* Prints nothing if nothing was lost, and no time is missing. */
void print_losses(const struct output *output, const struct trace *trace);
/* The same, and then when it was taken. */
void print_closing(const struct output *output, const struct trace *trace);
void print_histogram(const struct output *output, const struct histogram *histogram);
