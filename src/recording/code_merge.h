/*
 * Each part of a folder numbers its own files and frames. This gives those that are alike one
 * number, so that a stack is the same stack in all parts.
 */
#pragma once

#include "base/table.h"
#include "recording/format.h"
#include "stream/writer.h"

typedef ARRAY(uint32_t) number_list;

struct code_merge {
	/* To their merged numbers, from the records that define them. */
	struct table files, frames;
	/* Of the part that is being read, by its own numbers less one. */
	number_list file_numbers;
	ARRAY(byte_list) frame_records;
};

/* Takes a record on a file or a frame, whose numbers have no gaps. It may change the record. */
void code_merge_add(struct code_merge *merge, struct record *record, struct stream *stream);
/* Writes the part's new frames. Returns the merged number of each; the caller frees the array. */
number_list code_merge_end_part(struct code_merge *merge, struct stream *stream);
void code_merge_release(struct code_merge *merge);
