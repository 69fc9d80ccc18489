/* The layout of a recording. docs/recording.md describes it for other readers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "stream/reader.h"

#define RECORDING_MAGIC \
	"\x89"          \
	"CTBPF\r\n"
#define RECORDING_VERSION 1
#define MAX_CHUNK_SIZE (4 << 20)

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
};
_Static_assert(sizeof(struct file_header) == 16, "is stored");

enum chunk_kind {
	/* These two have records. Definitions hold from then on; events belong to one interval. */
	CHUNK_DEFINITIONS = 1,
	CHUNK_EVENTS,
	/* The rest have only a time. */
	CHUNK_INTERVAL_END,
	/* What came before it has been dropped. */
	CHUNK_BEGIN,
	CHUNK_END,
};

struct chunk_header {
	uint32_t kind;
	uint32_t packed_size;
	uint32_t size;
	uint32_t packed_crc;
	uint64_t time_ns;
	uint32_t reserved;
	uint32_t header_crc; /* of the fields before it */
};
_Static_assert(sizeof(struct chunk_header) == 32, "is stored");

typedef ARRAY(char) byte_list;

/* Over what format_add_record() has appended. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared
#define records_for_each(item, bytes)                                \
	for (struct record *item = (void *)(bytes)->items;           \
	     item && (char *)item < (bytes)->items + (bytes)->count; \
	     item = (void *)((char *)item + record_padded_size(item)))
// NOLINTEND(bugprone-macro-parentheses)

/* These append to `bytes`. */
void format_add_header(byte_list *bytes);
void format_add_record(byte_list *bytes, const struct record *record);
void format_add_mark(byte_list *bytes, enum chunk_kind kind, uint64_t time_ns);
/* Empties `records`. With none, it appends nothing. */
void format_add_chunk(byte_list *bytes, enum chunk_kind kind, byte_list *records);
/* Whether it is time to make a chunk of them. */
bool format_is_chunk_full(const byte_list *records);

uint32_t format_header_crc(const struct chunk_header *header);
