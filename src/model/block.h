/* One target's block requests in one interval. */
#pragma once

#include <stdbool.h>

#include "model/histogram.h"
#include "model/tally.h"
#include "stream/records.h"

/* Of one operation on one device. */
struct block_summary {
	const char *device;
	enum block_op op;
	struct histogram latency;
	uint64_t bytes;
	uint64_t errors;
	uint64_t throttled;
};

/* The requests of one operation that a device has not completed. */
struct block_backlog {
	const char *device;
	enum block_op op;
	uint64_t count;
	uint64_t bytes;
	uint64_t oldest_ns;
};

struct block {
	uint64_t count;
	uint64_t bytes;
	uint64_t throttled;
	struct table summaries;
	struct table backlogs;
};

typedef ARRAY(const struct block_summary *) block_list;

extern const char *const block_op_names[BLOCK_OP_COUNT];

/* These return false if the record is malformed. */
bool block_add_io(struct block *block, const struct record *record);
bool block_add_open_request(struct block *block, const struct record *record);
void block_clear(struct block *block);

/* Most time first. The caller frees the array. */
block_list block_sorted(const struct block *block);
/* The device and operation that took the most time, or NULL if there was no request. */
const struct block_summary *block_busiest(const struct block *block);
