/* Gives frames the names and lines that only debug information has; late, if it is downloaded. */
#pragma once

#include "isolation/downloads.h"
#include "stacks/stored_files.h"

struct debug_frames {
	struct frame_writer *writer;
	struct stored_files *stored;
	struct debug_search search;
	struct downloads downloads;
	struct table lookups; /* by file number and need */
	bool has_new_frames;
};

/* By address, not offset, so that a debug file can answer when the program's file is gone. */
struct waiting_frames {
	ARRAY(uint64_t) addresses;
	ARRAY(uint32_t) frames; /* one for each address */
};

void waiting_frames_add(struct waiting_frames *waiting, uint32_t frame, uint64_t address);
void waiting_frames_clear(struct waiting_frames *waiting);

/* Writes what `file` knows of the frames. Fails only if a question ended the worker. */
int debug_frames_complete(struct code_files *files, struct code_file *file, enum debug_need need,
			  const struct waiting_frames *waiting, struct stream *stream);

/* A frame that has just been defined, at `offset` in `file`. */
void debug_frames_add(struct debug_frames *debug, struct code_file *file, uint64_t offset,
		      uint32_t frame, bool has_name, uint32_t target);

/* Completes the new frames, and those whose download has finished. */
void debug_frames_poll(struct debug_frames *debug);
/* The last interval waits a little for downloads. */
void debug_frames_end_interval(struct debug_frames *debug, bool is_last);
/* Keeps each debug file as long as its program's file, and uses those that are about to go. */
void debug_frames_mark(struct debug_frames *debug, uint64_t time_ns);
void debug_frames_release(struct debug_frames *debug);
