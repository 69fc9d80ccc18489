/* Gives files and frames their numbers, and writes the records that define them. */
#pragma once

#include "base/table.h"
#include "stacks/context.h"
#include "symbols/description.h"

struct frame_writer {
	const struct stack_context *context;
	uint32_t last_frame;
	uint32_t last_file;
	uint32_t unknown[FRAME_KIND_COUNT];
};

/* A line of a script's function, or a stub of its runtime. */
struct script_look {
	uint32_t frame; /* one that looks like this */
	uint32_t line;
	enum frame_role role;
	const char *language, *name, *file;
};

uint32_t frame_writer_define_file(struct frame_writer *writer, const char *path,
				  const struct description *description);
/* Gives `place` its number. `name` may be NULL. */
uint32_t frame_writer_define(struct frame_writer *writer, struct frame_record place,
			     const char *name);
/* The same, for one that has a role. */
uint32_t frame_writer_define_in(struct frame_writer *writer, const char *language,
				struct frame_record place, const char *name);
/* Says that they will not be met again. Each value of `places` starts with a frame's number. */
void frame_writer_retire(struct frame_writer *writer, uint32_t file, const struct table *places);
void frame_writer_retire_one(struct frame_writer *writer, uint32_t frame);
/* Names a frame later. NULL takes its name back. */
void frame_writer_name(struct frame_writer *writer, uint32_t frame, const char *name);
printf_like(3) void frame_writer_advise(struct frame_writer *writer, uint32_t target,
					const char *format, ...);

uint32_t frame_writer_unknown(struct frame_writer *writer, enum frame_kind kind);
/* Defines a new frame, whatever `frame` says. */
uint32_t frame_writer_define_script(struct frame_writer *writer, const struct script_look *look);
