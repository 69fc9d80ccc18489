/* A flame graph in one SVG file. */
#pragma once

#include "view/stack_view.h"

/* Printable text, but for the tree. */
struct flame_picture {
	struct call_tree *tree;
	enum stack_unit unit;
	const char *subject, *details;
	char *notes; /* lines; they are wrapped in place */
	uint64_t lost;
	/* For a comparison: the part of a stack that each side has. Boxes are then red and blue. */
	void (*sides_of)(const struct stack_count *stack, uint64_t *before, uint64_t *after);
};

void flame_draw(const struct flame_picture *picture, FILE *file);
/* The class that gives a kind of label its colour. */
const char *flame_class_of(enum label_kind kind);
