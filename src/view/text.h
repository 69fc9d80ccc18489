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

void print_style(const struct output *output, enum style style);
/* For any text that comes from a container. */
void print_untrusted(const struct output *output, const char *bytes);
/* Pads as "%*s" does, counting columns and not bytes. */
void print_padded(const struct output *output, const char *text, int width);
void print_bar(const struct output *output, uint64_t value, uint64_t largest, int width);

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

/* Prints nothing if nothing was lost. */
void print_losses(const struct output *output, const struct trace *trace);
void print_histogram(const struct output *output, const struct histogram *histogram);
