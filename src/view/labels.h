/* How a stack reads as text: the thread's name, then a label for each frame, outermost first. */
#pragma once

#include "model/profile.h"

#define TRUNCATED_LABEL "[truncated]"
#define KERNEL_SUFFIX "_[k]"
#define SCRIPT_SUFFIX "_[s]"

/* Taken from the frame and never from its name, which a container chooses. */
enum label_kind {
	LABEL_USER,
	LABEL_INLINED,
	LABEL_SCRIPT,
	LABEL_JIT,
	LABEL_KERNEL,
	LABEL_UNNAMED,
	LABEL_TRUNCATED,
	LABEL_GROUP,
	LABEL_KIND_COUNT,
};

typedef ARRAY(const char *) label_list;

/* Those that are shown of one frame, which may be none. */
struct frame_labels {
	uint32_t number;
	uint32_t count;
	const char *const *items;
};

struct labels {
	const struct code *code;
	/* ASCII characters to escape, besides what is not printable. */
	const char *reserved;
	/* Without offsets, so that the unnamed code of one file adds up. */
	bool merge_unnamed;
	/* Without lines and the digits of thread names, which another build or run has others of.
	 */
	bool is_for_comparing;
	/* Equal texts of different kinds are different labels. */
	bool keeps_kinds;

	struct table texts;
	struct table by_frame;
	struct frame_labels *recent;
	label_list of_stack;
};

/* What follows the name of a function of the kernel, of a script or of JIT code. */
const char *label_suffix(const struct frame *frame);

/* Labels are escaped, and last until they are released. Equal labels are equal pointers. */
const char *labels_of_group(struct labels *labels, const char *name);
const char *labels_of_truncation(struct labels *labels);
/* One for each of its levels. */
const char *const *labels_of_frame(struct labels *labels, const struct frame *frame);
/* The answer lasts until the next call. */
const struct frame_labels *labels_of_number(struct labels *labels, uint32_t number);
/* The list lasts until the next call. */
const label_list *labels_of_stack(struct labels *labels, const struct stack_count *stack);
/* Call it before `code` is changed for another, whose frames are others. The labels stay. */
void labels_forget_frames(struct labels *labels);
void labels_release(struct labels *labels);

/* Only with `keeps_kinds`. */
enum label_kind label_kind(const char *label);
/* 0, 1, ... in the order in which they were first asked for. */
size_t labels_number_of(const struct labels *labels, const char *label);
/* All of them, in that order. The caller frees the array. */
label_list labels_all(const struct labels *labels);
