/* What some pieces of an archive define: all of their code, and who their targets are. */
#pragma once

#include "recording/archive.h"
#include "recording/code_merge.h"
#include "recording/numbering.h"

struct recorded_target {
	struct record *record; /* its latest */
	bool is_left_out;
	size_t pieces_seen; /* up to the last that has it */
};

struct listed_piece {
	struct piece piece;
	struct numbering frames;
	/* With several pieces: from those new numbers, less one, to the merged ones. */
	number_list merged_frames;
	struct table targets; /* from the part's numbers to a struct recorded_target pointer */
};

struct catalogue {
	const char *path;
	ARRAY(struct listed_piece) pieces;
	struct record *contents;
	uint64_t traits; /* of its start */
	/* Of struct recorded_target. One that goes on from part to part is there once. */
	struct table targets;
	uint32_t unknown_frame;
};

/* Whoever reads a recording sets these. */
struct reader_hooks {
	struct stream *stream;
	const bool *must_stop;
	void (*on_progress)(size_t done, size_t total);
};

/* Writes all that is known of code, however late that was learnt. There must be a piece. */
int catalogue_read(struct catalogue *catalogue, const piece_list *pieces,
		   const struct reader_hooks *hooks, struct error *err);
void catalogue_release(struct catalogue *catalogue);

struct time_range catalogue_range(const struct catalogue *catalogue);
/* The number that the stream has for one of a part's frames. */
uint32_t catalogue_frame(const struct catalogue *catalogue, const struct listed_piece *piece,
			 uint32_t number);
/* Or NULL. */
struct recorded_target *listed_target(const struct listed_piece *piece, uint32_t number);
