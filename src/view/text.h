/* The pieces that all text views are made of. */
#pragma once

#include "view/view.h"

#define SHORT_ID_LENGTH 12

/* Returned by value, so that several fit in one printf(). */
struct short_text {
	char text[32];
};

struct short_text format_count(uint64_t count);
struct short_text format_duration(uint64_t duration_ns, bool unicode);
struct short_text format_size(uint64_t bytes);
/* Never rounds to 0% or 100% what is not. */
struct short_text format_percent(uint64_t part, uint64_t whole);
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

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
