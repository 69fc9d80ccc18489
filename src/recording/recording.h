/* Reads a recording, which may be cut short, damaged or hostile. */
#pragma once

#include <sys/types.h>

#include "recording/format.h"

struct chunk {
	struct chunk_header header;
	off_t at; /* of the header */
	bool is_damaged;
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
	/* Why it is not all there, or "". */
	struct error warning;
	byte_list packed, unpacked;
};

/* Checks every chunk, and unpacks none. */
int recording_open(struct recording *recording, int fd, const char *path, struct error *err);
void recording_close(struct recording *recording);

/* It may change the record. False means that the record is malformed. */
typedef bool record_visitor(void *context, struct record *record);

/* Visits the chunk's records, each of them sound. */
int recording_read(struct recording *recording, const struct chunk *chunk, record_visitor *visit,
		   void *context, struct error *err);

static inline size_t step_first_chunk(const struct recording *recording, const struct step *step)
{
	return step == recording->steps.items ? 0 : step[-1].end_chunk;
}
