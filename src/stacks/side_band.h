/*
 * Perf's reports of forks, execs, exits and new code mappings, from all CPUs in order of time.
 * They cover the whole machine, since a process may map its code before it enters the scope.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "isolation/protocol.h"

enum change_kind {
	CHANGE_MAPPING,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT,
	/* Reports after this time may be missing. */
	CHANGE_LOSS,
};

struct change {
	enum change_kind kind;
	uint32_t pid;
	uint32_t parent;
	uint64_t time_ns;
	uint64_t arrival; /* orders changes of the same time */
	struct mapped_range range;
	char path[];
};

struct side_band;

/* `ring_size` is what the user asked for, or 0. */
struct side_band *side_band_new(uint64_t ring_size, struct error *err);
void side_band_free(struct side_band *side_band);

/* Readable when a buffer fills. Any thread may then call side_band_drain(). */
int side_band_fd(const struct side_band *side_band);
void side_band_drain(void *context);

/* Brings the queue that the two functions below read up to now. */
void side_band_collect(struct side_band *side_band);
/* The oldest change, if it is no later than `time_ns`. The caller frees it. */
struct change *side_band_pop(struct side_band *side_band, uint64_t time_ns);
struct change *const *side_band_peek(const struct side_band *side_band, size_t *count);

/* Reports that were lost since the last call. */
uint64_t side_band_take_losses(struct side_band *side_band);
