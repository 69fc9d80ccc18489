/* Reads a recording, which may be cut short, damaged or hostile. */
#pragma once

#include <sys/types.h>

#include "recording/format.h"

struct chunk {
	struct chunk_header header;
	off_t at; /* of the header */
};

/* The time between two ends of an interval. */
struct step {
	uint64_t from_ns, to_ns;
	size_t end_chunk; /* one past its last; the step before tells its first */
};

struct recording {
	int fd; /* borrowed */
	const char *path;
	/* Only those of whole steps. */
	ARRAY(struct chunk) chunks;
	ARRAY(struct step) steps;
	/* Why it is not all there, or NULL. */
	const char *fault;
	byte_list packed, unpacked;
};

/* One such fault. */
extern const char recording_unfinished[];

/* Checks all but the events, and unpacks nothing. */
int recording_open(struct recording *recording, int fd, const char *path, struct error *err);
/* For one that has a fault. */
void recording_warn(const struct recording *recording, struct error *warning);
/* Frees its buffers until it is read again. */
void recording_rest(struct recording *recording);
void recording_close(struct recording *recording);

/* It may change the record. False means that the record is malformed. */
typedef bool record_visitor(void *context, struct record *record);

/* Visits the chunk's records, each of them sound. A damaged chunk of events gives -EILSEQ. */
int recording_read(struct recording *recording, const struct chunk *chunk, record_visitor *visit,
		   void *context, struct error *err);

static inline size_t step_first_chunk(const struct recording *recording, const struct step *step)
{
	return step == recording->steps.items ? 0 : step[-1].end_chunk;
}

static inline uint64_t step_middle_ns(const struct step *step)
{
	return step->from_ns + (step->to_ns - step->from_ns) / 2;
}
