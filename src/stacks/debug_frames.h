/* Gives frames the names and lines that only debug information has; late, if it is downloaded. */
#pragma once

#include "stacks/debug_search.h"
#include "isolation/downloads.h"
#include "stream/writer.h"

struct frames;

struct debug_frames {
	struct debug_search search;
	struct downloads downloads;
	struct table lookups; /* by file number and need */
};

/* By address, not offset, so that a debug file can answer when the program's file is gone. */
struct waiting_frame {
	uint64_t address;
	uint32_t frame;
};

/* Writes what `file` knows of the frame. Fails only if the question ended the worker. */
int debug_frames_complete(struct code_files *files, struct code_file *file, enum debug_need need,
			  struct waiting_frame waiting, struct stream *stream);

/* A frame that has just been defined, at `offset` in `file`. */
void debug_frames_add(struct frames *frames, struct code_file *file, uint64_t offset,
		      uint32_t frame, bool has_name, uint32_t target);

/* Completes the frames whose download has finished. */
void debug_frames_poll(struct frames *frames);
/* The last interval waits a little for downloads. */
void debug_frames_end_interval(struct frames *frames, bool is_last);
/* Keeps each debug file as long as its program's file, and uses those that are about to go. */
void debug_frames_mark(struct frames *frames, uint64_t time_ns);
void debug_frames_release(struct frames *frames);
