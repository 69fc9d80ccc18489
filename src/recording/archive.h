/* What a report reads: one recording, or a folder of them. Only the parts that it needs are read.
 */
#pragma once

#include "base/wall_clock.h"
#include "recording/recording.h"

struct archive_part {
	char *path;
	int fd;
	/* As its name says; 0 for a file by itself. */
	uint64_t named_start_ns;
	bool is_open, is_unreadable;

	/* Once it is open. */
	struct recording recording;
	/* The clock at its time 0. */
	uint64_t realtime_ns;
	/* The records that say how it was made, with no time in them. */
	byte_list options;
};

struct archive {
	const char *path;
	bool is_folder;
	ARRAY(struct archive_part) parts; /* oldest first */
	struct time_range span;
	/* Set by the caller: hears of what is left out. */
	void (*on_warning)(const char *sentence);
};

/* Takes `fd`, which is a file's or a folder's. */
int archive_open(struct archive *archive, int fd, const char *path, struct error *err);
void archive_close(struct archive *archive);

/* Some of the steps of a part. */
struct piece {
	struct archive_part *part;
	const struct step *first, *last;
};

typedef ARRAY(struct piece) piece_list;

/*
 * The steps whose middles lie in the range. Parts that were recorded with other options than the
 * newest are left out, since their sums mean something else. The caller frees the array.
 */
piece_list archive_choose(struct archive *archive, struct time_range range);
/* Narrows a piece to the steps whose middles lie in the range. False if there is none. */
bool piece_narrow(struct piece *piece, struct time_range range);

static inline struct time_range piece_range(const struct piece *piece)
{
	return (struct time_range){ piece->part->realtime_ns + piece->first->from_ns,
				    piece->part->realtime_ns + piece->last->to_ns };
}
