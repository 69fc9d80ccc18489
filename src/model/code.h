/* The files and frames that stacks refer to by number. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "base/table.h"
#include "scripts/runtimes.h"
#include "stream/records.h"

struct code_source {
	const char *path;
	const char *build_id; /* or NULL */
	size_t frame_count;
	bool has_ended; /* then it goes with its last frame */
};

struct source_line {
	const char *function; /* NULL if unknown, and at the first level */
	const char *path;     /* or NULL */
	uint32_t line;	      /* or 0 */
};

struct frame {
	enum frame_kind kind;
	enum frame_role role;
	const struct script_runtime *runtime; /* NULL unless it has a role in a known language */
	/* It only runs the script or passes a call on, and so tells the reader nothing. */
	bool is_dispatch;
	uint32_t file; /* 0 if unknown */
	uint64_t offset;
	const char *name; /* or NULL */
	uint64_t used_ns;
	/* With --lines: where it is in its own function, then in each function inlined there. */
	ARRAY(struct source_line) sources;
};

/* No array: what lasts is numbered among what goes with short-lived containers. */
struct numbered {
	struct table by_number;
	size_t count; /* that were ever defined */
};

struct code {
	struct numbered files, frames;
	ARRAY(uint32_t) ended; /* frames that have yet to be freed */
	/* Each string once, so that equal strings are equal pointers; to how many use it. */
	struct table strings;
	/* Set by the owner: whether text and pictures show the frames that only dispatch. */
	bool shows_dispatch;
};

/* These return false for a record that refers to something undefined. */
bool code_add_file(struct code *code, const struct record *record);
bool code_add_frame(struct code *code, const struct record *record);
bool code_add_name(struct code *code, const struct record *record);
bool code_add_source(struct code *code, const struct record *record);
bool code_end_frames(struct code *code, const struct record *record);
/* Between intervals: frees what has ended, and has been in no stack for a while. */
void code_sweep(struct code *code, uint64_t now_ns);
void code_release(struct code *code);

/* Whether the frame numbers in the record's tail are all defined. */
bool code_use_frames(struct code *code, const struct record *record);

/* One that has been freed is an unknown frame. */
const struct frame *code_frame(const struct code *code, uint32_t number);

/* NULL if it is unknown. */
static inline const struct code_source *code_file_of(const struct code *code,
						     const struct frame *frame)
{
	return table_find(&code->files.by_number, &frame->file, sizeof(frame->file));
}

/* A frame is shown as one level, and one more for each function that is inlined in it. */
static inline size_t frame_levels(const struct frame *frame)
{
	return frame->sources.count ?: 1;
}

static inline size_t code_shown_levels(const struct code *code, const struct frame *frame)
{
	return frame->is_dispatch && !code->shows_dispatch ? 0 : frame_levels(frame);
}

static inline bool frame_is_of_interpreter(const struct frame *frame)
{
	return frame->role != FRAME_IS_NATIVE && frame->role != FRAME_IS_SCRIPT;
}

/* Level 0 is the outermost. */
static inline struct source_line frame_level(const struct frame *frame, size_t level)
{
	struct source_line source =
		frame->sources.count ? frame->sources.items[level] : (struct source_line){};

	if (!level)
		source.function = frame->name;
	return source;
}
