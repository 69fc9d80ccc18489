#pragma once

#include "diff/diff.h"
#include "view/json.h"

/* A diff, and where its sides come from. */
struct shown_diff {
	const struct diff *diff;
	const char *paths[WHEN_COUNT];
	/* Each has the range, the gaps, the losses and the filters of its side. */
	const struct trace *wholes[WHEN_COUNT];
};

extern const char *const when_names[WHEN_COUNT];
extern const char *const basis_names[];

/* What a kind of measure is called, and the command that shows it. */
extern const struct measure_words {
	const char *noun, *view;
} measure_words[MEASURE_KIND_COUNT];

void view_diff_text(const struct shown_diff *shown, const struct output *output);
void view_diff_json(const struct shown_diff *shown, const struct output *output);

/* The parts of the text: both sides' times and losses; one pair; and the targets with no match. */
void print_diff_sides(const struct shown_diff *shown, const struct output *output);
void print_pair(const struct pair *pair, const struct output *output);
void print_unmatched(const struct diff *diff, const struct output *output);
